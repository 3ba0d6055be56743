//! Turns a module into the body of a JavaScript function, by replacing its types, imports and
//! `export` keywords with spaces. Lines and byte offsets stay those of the locked code, so
//! tracebacks and mutants need no source map.

use nexa_sandbox::ImportBinding;
use oxc::ast::AstKind;
use oxc::ast::ast::{
    ArrowFunctionExpression, Class, ImportDeclaration, ImportDeclarationSpecifier, TSTypeAnnotation,
};
use oxc::semantic::AstNode;
use oxc::span::{GetSpan, Span};

use super::module::{Module, inspect_module};

const TYPE_MODIFIERS: [&str; 5] = ["public", "protected", "private", "readonly", "override"];

pub struct StrippedModule {
    pub source: String,
    pub import_bindings: Vec<ImportBinding>,
}

/// Code that does not parse is unchanged, so that running it reports the error.
pub fn strip_types(code: &str) -> StrippedModule {
    let stripped = inspect_module(code, |module| {
        let mut stripper = Stripper {
            module,
            bytes: code.as_bytes().to_vec(),
            statement_ends: Vec::new(),
            import_bindings: Vec::new(),
        };
        let mut erased = Span::default();
        for node in module.list_nodes().skip(1) {
            let span = node.kind().span();
            if !erased.contains_inclusive(span) && stripper.strip_node(node) {
                erased = span;
            }
        }
        stripper.into_stripped()
    });
    stripped.unwrap_or_else(|_| StrippedModule {
        source: code.to_owned(),
        import_bindings: Vec::new(),
    })
}

/// Returns whether `kind` is a statement or a class member that only declares types.
pub fn is_erased(kind: AstKind) -> bool {
    match kind {
        AstKind::TSTypeAliasDeclaration(_)
        | AstKind::TSInterfaceDeclaration(_)
        | AstKind::TSExternalModuleDeclaration(_)
        | AstKind::TSGlobalDeclaration(_)
        | AstKind::TSNamespaceExportDeclaration(_)
        | AstKind::TSIndexSignature(_) => true,
        AstKind::TSEnumDeclaration(declaration) => declaration.declare,
        AstKind::TSNamespaceDeclaration(declaration) => declaration.declare,
        AstKind::VariableDeclaration(declaration) => declaration.declare,
        AstKind::Class(class) => class.declare,
        AstKind::Function(function) => function.body.is_none(),
        AstKind::MethodDefinition(method) => method.value.body.is_none(),
        AstKind::PropertyDefinition(field) => field.declare || field.r#type.is_abstract(),
        _ => false,
    }
}

struct Stripper<'m, 'a> {
    module: &'m Module<'a>,
    bytes: Vec<u8>,
    /// The offset of the last byte of each statement that may lack its semicolon.
    statement_ends: Vec<u32>,
    import_bindings: Vec<ImportBinding>,
}

impl Stripper<'_, '_> {
    /// Returns whether all of `node` was erased.
    fn strip_node(&mut self, node: &AstNode) -> bool {
        let (kind, span) = (node.kind(), node.kind().span());
        match kind {
            AstKind::ImportDeclaration(import) => self.strip_import(import),
            AstKind::ExportNamedDeclaration(_) => self.erase_statement(span),
            _ if is_erased(kind) => self.erase_statement(span),
            // An arrow function has moved a parenthesis into its types.
            AstKind::TSTypeAnnotation(_) | AstKind::TSTypeParameterDeclaration(_)
                if matches!(
                    self.module.get_parent(node),
                    AstKind::ArrowFunctionExpression(_)
                ) => {}
            AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_) => self.erase_range(span.start, span.end),
            _ => {
                self.strip_parts(node);
                return false;
            }
        }
        true
    }

    /// Erases the syntax of `node` that is no child node.
    fn strip_parts(&mut self, node: &AstNode) {
        let span = node.kind().span();
        let get_start = |annotation: Option<&TSTypeAnnotation>| {
            annotation.map_or(span.end, |annotation| annotation.span.start)
        };
        match node.kind() {
            AstKind::ExportDeclaration(export) => {
                self.erase_statement(Span::new(span.start, export.declaration.span().start));
            }
            AstKind::TSAsExpression(assertion) => {
                self.erase_range(assertion.expression.span().end, span.end)
            }
            AstKind::TSSatisfiesExpression(assertion) => {
                self.erase_range(assertion.expression.span().end, span.end)
            }
            AstKind::TSNonNullExpression(_) => self.erase_range(span.end - 1, span.end),
            AstKind::FormalParameter(parameter) if parameter.optional => {
                self.erase_range(
                    parameter.pattern.span().end,
                    get_start(parameter.type_annotation.as_deref()),
                );
            }
            AstKind::VariableDeclarator(variable) if variable.definite => {
                self.erase_range(
                    variable.id.span().end,
                    get_start(variable.type_annotation.as_deref()),
                );
            }
            AstKind::Function(function) if let Some(this) = &function.this_param => {
                let parameters = &function.params;
                let first = parameters.items.first().map(GetSpan::span);
                let next = first.or(parameters.rest.as_ref().map(|rest| rest.span));
                self.erase_range(
                    this.span.start,
                    next.map_or(parameters.span.end - 1, |next| next.start),
                );
            }
            AstKind::ArrowFunctionExpression(arrow) => self.strip_arrow_types(arrow),
            AstKind::Class(class) => self.strip_class_header(class),
            AstKind::MethodDefinition(method) => {
                self.strip_member(
                    span,
                    method.key.span(),
                    method.optional.then_some(method.value.span.start),
                );
            }
            AstKind::PropertyDefinition(field) => {
                let value_start = field
                    .value
                    .as_ref()
                    .map_or(span.end, |value| value.span().start);
                let marker_limit = get_start(field.type_annotation.as_deref()).min(value_start);
                self.strip_member(
                    span,
                    field.key.span(),
                    (field.optional || field.definite).then_some(marker_limit),
                );
                self.statement_ends.push(span.end - 1);
            }
            AstKind::VariableDeclaration(_)
                if self.module.get_parent(node).is_iteration_statement() => {}
            AstKind::VariableDeclaration(_)
            | AstKind::ExpressionStatement(_)
            | AstKind::ReturnStatement(_)
            | AstKind::ThrowStatement(_) => self.statement_ends.push(span.end - 1),
            _ => {}
        }
    }

    fn strip_import(&mut self, import: &ImportDeclaration) {
        self.erase_statement(import.span);
        if import.import_kind.is_type() {
            return;
        }
        let mut add_binding = |imported: Option<&str>, local: Option<&str>| {
            self.import_bindings.push(ImportBinding {
                specifier: import.source.value.display().to_string(),
                imported: imported.map(str::to_owned),
                local: local.map(str::to_owned),
            });
        };
        let specifiers = import.specifiers.iter().flatten();
        let mut has_binding = false;
        for specifier in specifiers {
            let imported = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named)
                    if named.import_kind.is_type() =>
                {
                    continue;
                }
                ImportDeclarationSpecifier::ImportSpecifier(named) => Some(
                    self.module
                        .get_text(&named.imported)
                        .trim_matches(['"', '\'']),
                ),
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
            };
            add_binding(imported, Some(specifier.local().name.as_str()));
            has_binding = true;
        }
        if !has_binding {
            add_binding(None, None);
        }
    }

    /// No line break may precede `=>` or follow `return`, so the parentheses move over the types.
    fn strip_arrow_types(&mut self, arrow: &ArrowFunctionExpression) {
        if let Some(parameters) = &arrow.type_parameters {
            self.erase_range(parameters.span.start, arrow.params.span.start + 1);
            self.write_byte(parameters.span.start, b'(');
        }
        if let Some(return_type) = &arrow.return_type {
            self.erase_range(arrow.params.span.end - 1, return_type.span.end);
            self.write_byte(return_type.span.end - 1, b')');
        }
    }

    fn strip_class_header(&mut self, class: &Class) {
        if class.r#abstract {
            self.erase_statement(Span::sized(class.span.start, "abstract".len() as u32));
        }
        if !class.implements.is_empty() {
            let parts = [
                class
                    .heritage
                    .as_ref()
                    .map(|heritage| heritage.expression.span().end),
                class.id.as_ref().map(|id| id.span.end),
            ];
            let keyword_end = class.span.start + "class".len() as u32;
            let start = parts.into_iter().flatten().next().unwrap_or(keyword_end);
            self.erase_range(start, class.body.span.start);
        }
    }

    /// Erases the modifiers before `key`, and the `?` or `!` between it and `marker_limit`.
    fn strip_member(&mut self, member: Span, key: Span, marker_limit: Option<u32>) {
        let prefix = self.module.get_text(&Span::new(member.start, key.start));
        for modifier in TYPE_MODIFIERS {
            for (offset, _) in prefix.match_indices(modifier) {
                let span = Span::sized(member.start + offset as u32, modifier.len() as u32);
                self.erase_range(span.start, span.end);
                if offset == 0 {
                    self.write_byte(span.start, b';');
                }
            }
        }
        let suffix = marker_limit.map(|limit| {
            self.module
                .get_text(&Span::new(key.end, limit.max(key.end)))
        });
        if let Some(offset) = suffix.and_then(|suffix| suffix.find(['?', '!'])) {
            self.write_byte(key.end + offset as u32, b' ');
        }
    }

    /// Leaves a semicolon, so that the neighbouring statements do not join.
    fn erase_statement(&mut self, span: Span) {
        self.erase_range(span.start, span.end);
        self.write_byte(span.start, b';');
    }

    fn erase_range(&mut self, start: u32, end: u32) {
        let bytes = self
            .bytes
            .get_mut(start as usize..end as usize)
            .unwrap_or_default();
        for byte in bytes
            .iter_mut()
            .filter(|byte| !matches!(byte, b'\n' | b'\r'))
        {
            *byte = b' ';
        }
    }

    fn write_byte(&mut self, offset: u32, value: u8) {
        if let Some(byte) = self.bytes.get_mut(offset as usize) {
            *byte = value;
        }
    }

    fn into_stripped(mut self) -> StrippedModule {
        // A statement that ended in a type could now continue on the next line.
        for offset in self.statement_ends {
            if let Some(byte @ b' ') = self.bytes.get_mut(offset as usize) {
                *byte = b';';
            }
        }
        StrippedModule {
            source: String::from_utf8_lossy(&self.bytes).into_owned(),
            import_bindings: self.import_bindings,
        }
    }
}
