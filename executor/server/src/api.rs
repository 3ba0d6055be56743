//! Declares each route once, for the router and for the OpenAPI document.

use axum::Router;
use axum::handler::Handler;
use axum::http::{Method, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::{self, MethodRouter};
use nexa_core::error::Failure;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::credentials::Role;
use crate::error::{ApiError, RequestError};
use crate::middleware;
use crate::state::AppState;

const JSON: &str = "application/json";

#[derive(Clone, Copy)]
struct BodySchema {
    media_type: &'static str,
    generate_schema: fn(&mut SchemaGenerator) -> Schema,
}

impl BodySchema {
    fn new<T: JsonSchema>(media_type: &'static str) -> Self {
        Self {
            media_type,
            generate_schema: SchemaGenerator::subschema_for::<T>,
        }
    }
}

#[derive(Default)]
pub struct Api {
    routes: Vec<Route>,
}

/// One route and its OpenAPI description. It requires [`Role::Builder`] by default.
pub struct Route {
    method: &'static str,
    path: String,
    summary: &'static str,
    handler: MethodRouter<AppState>,
    role: Role,
    parameters: Vec<Value>,
    request: Option<BodySchema>,
    status: u16,
    response: Option<BodySchema>,
}

impl Api {
    pub fn add_get<T: 'static>(
        &mut self,
        path: &str,
        summary: &'static str,
        handler: impl Handler<T, AppState>,
    ) -> &mut Route {
        self.add_route("get", path, summary, routing::get(handler))
    }

    pub fn add_post<T: 'static>(
        &mut self,
        path: &str,
        summary: &'static str,
        handler: impl Handler<T, AppState>,
    ) -> &mut Route {
        self.add_route("post", path, summary, routing::post(handler))
    }

    fn add_route(
        &mut self,
        method: &'static str,
        path: &str,
        summary: &'static str,
        handler: MethodRouter<AppState>,
    ) -> &mut Route {
        let parameter_names = path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let describe_parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        self.routes.push_mut(Route {
            method,
            path: path.to_owned(),
            summary,
            handler,
            role: Role::Builder,
            parameters: parameter_names.map(describe_parameter).collect(),
            request: None,
            status: 200,
            response: None,
        })
    }

    pub fn into_router(self) -> Router<AppState> {
        let create_role_layer = |role| from_fn_with_state(role, middleware::require_role);
        let fallback = routing::any(reject_unknown_route).layer(create_role_layer(Role::Builder));
        let mut router = Router::new().route("/v1/{*rest}", fallback);
        for route in self.routes {
            let handler = route.handler.route_layer(create_role_layer(route.role));
            router = router.route(&route.path, handler);
        }
        router.method_not_allowed_fallback(reject_method)
    }

    pub fn generate_document(&self) -> Value {
        let mut schemas = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into())
            .into_generator();
        let mut paths = Map::new();
        for route in &self.routes {
            if let Value::Object(methods) = paths.entry(&route.path).or_insert(json!({})) {
                methods.insert(route.method.into(), route.describe_operation(&mut schemas));
            }
        }
        let describe_bearer =
            |description| json!({"type": "http", "scheme": "bearer", "description": description});
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Nexa sidecar", "version": env!("CARGO_PKG_VERSION")},
            "paths": paths,
            "components": {
                "schemas": schemas.take_definitions(true),
                "securitySchemes": {
                    "token": describe_bearer("The content of the token file."),
                    "approval_token": describe_bearer("Issued only to a browser that signs in."),
                },
            },
        })
    }
}

pub async fn reject_unknown_route(method: Method, uri: Uri) -> ApiError {
    let path = uri.path().to_owned();
    RequestError::RouteNotFound { method, path }.into()
}

async fn reject_method(method: Method, uri: Uri) -> ApiError {
    let path = uri.path().to_owned();
    RequestError::MethodNotAllowed { method, path }.into()
}

impl Route {
    pub fn request_body<T: JsonSchema>(&mut self) -> &mut Self {
        self.request = Some(BodySchema::new::<T>(JSON));
        self
    }

    pub fn response_body<T: JsonSchema>(&mut self) -> &mut Self {
        self.response = Some(BodySchema::new::<T>(JSON));
        self
    }

    /// Declares a response of server-sent events whose data has type `T`.
    pub fn event_stream<T: JsonSchema>(&mut self) -> &mut Self {
        self.response = Some(BodySchema::new::<T>("text/event-stream"));
        self
    }

    /// Declares a 202 response with the id of the started job.
    pub fn job_response(&mut self) -> &mut Self {
        self.status = 202;
        self.response_body::<crate::jobs::Started>()
    }

    /// Declares an optional numeric parameter. `location` is `query` or `header`.
    pub fn number_parameter(&mut self, location: &str, name: &str, description: &str) -> &mut Self {
        let schema = json!({"type": "number", "minimum": 0});
        let parameter =
            json!({"name": name, "in": location, "description": description, "schema": schema});
        self.parameters.push(parameter);
        self
    }

    pub fn require_role(&mut self, role: Role) -> &mut Self {
        self.role = role;
        self
    }

    fn describe_operation(&self, schemas: &mut SchemaGenerator) -> Value {
        let mut describe_content = |body: BodySchema| json!({body.media_type: {"schema": (body.generate_schema)(schemas)}});
        let response = self.response.map_or(json!({}), &mut describe_content);
        let failure = describe_content(BodySchema::new::<Failure>(JSON));
        let mut operation = json!({
            "summary": self.summary,
            "parameters": self.parameters,
            "security": match self.role {
                Role::Anonymous => json!([]),
                Role::Builder => json!([{"token": []}, {"approval_token": []}]),
                Role::Approver => json!([{"approval_token": []}]),
            },
            "responses": {
                self.status.to_string(): {"description": "Success", "content": response},
                "default": {"description": "An error with a code", "content": failure},
            },
        });
        if let (Some(request), Some(fields)) = (self.request, operation.as_object_mut()) {
            let body = json!({"required": true, "content": describe_content(request)});
            fields.insert("requestBody".into(), body);
        }
        operation
    }
}
