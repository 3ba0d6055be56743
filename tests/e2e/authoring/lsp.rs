//! `nexa lsp`.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use nexa_tests::Project;
use serde_json::{Value, json};
use url::Url;

use super::{SHOP, create_shop_project};

/// A language client that is connected to a `nexa lsp` process.
struct Editor<'a> {
    project: &'a Project,
    server: Child,
    replies: BufReader<ChildStdout>,
    version: i32,
}

impl<'a> Editor<'a> {
    fn start_server(project: &'a Project) -> Self {
        Self::start_in(project, "")
    }

    fn start_in(project: &'a Project, workspace_directory: &str) -> Self {
        let mut server = project
            .create_nexa_command(&["lsp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self {
            project,
            server,
            replies,
            version: 0,
        };
        let workspace_folders =
            json!([{"uri": editor.get_uri(workspace_directory), "name": "project"}]);
        editor
            .send_request(
                "initialize",
                json!({"capabilities": {}, "workspaceFolders": workspace_folders}),
            )
            .unwrap();
        editor.send_notification("initialized", json!({}));
        editor
    }

    fn get_uri(&self, name: &str) -> String {
        Url::from_file_path(self.project.directory().canonicalize().unwrap().join(name))
            .unwrap()
            .into()
    }

    fn send_message(&mut self, message: impl Into<Message>) {
        message
            .into()
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn send_notification(&mut self, method: &str, params: Value) {
        self.send_message(Notification::new(method.into(), params));
    }

    fn send_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.send_message(Request::new(1.into(), method.into(), params));
        loop {
            if let Message::Response(response) = Message::read(&mut self.replies).unwrap().unwrap()
            {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    fn query_position(&mut self, method: &str, name: &str, (line, character): (u32, u32)) -> Value {
        let position = json!({"line": line, "character": character});
        let params = json!({
            "textDocument": {"uri": self.get_uri(name)},
            "position": position,
            "range": {"start": position, "end": position},
            "context": {"includeDeclaration": true, "diagnostics": []},
            "newName": "renamed",
            "options": {"tabSize": 4, "insertSpaces": true},
        });
        self.send_request(&format!("textDocument/{method}"), params)
            .unwrap()
    }

    /// Returns the next diagnostics that are published for a file.
    fn wait_for_diagnostics(&mut self, name: &str) -> Value {
        loop {
            if let Message::Notification(mut notification) =
                Message::read(&mut self.replies).unwrap().unwrap()
                && notification.params["uri"] == self.get_uri(name)
            {
                return notification.params["diagnostics"].take();
            }
        }
    }

    fn open_document(&mut self, name: &str) -> Value {
        let document = json!({"uri": self.get_uri(name), "languageId": "nexa", "version": 0, "text": self.project.read_file(name)});
        self.send_notification("textDocument/didOpen", json!({"textDocument": document}));
        self.wait_for_diagnostics(name)
    }

    fn edit_document(&mut self, name: &str, range: Value, text: &str) {
        self.version += 1;
        let document = json!({"uri": self.get_uri(name), "version": self.version});
        self.send_notification(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"range": range, "text": text}]}),
        );
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.send_request("shutdown", Value::Null).unwrap();
            self.send_notification("exit", Value::Null);
            assert!(self.server.wait().unwrap().success());
        }
    }
}

fn create_range(line: u32, start: u32, end: u32) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

#[test]
fn edit_publishes_a_diagnostic_and_its_fix_removes_it() {
    let project = create_shop_project();
    project.write_file("shop.nx", SHOP.replace('\n', "\r\n"));
    let mut editor = Editor::start_server(&project);
    assert_eq!(editor.open_document("shop.nx"), json!([]));

    // The emoji before this position takes two columns.
    editor.edit_document("shop.nx", create_range(3, 34, 34), ";");
    let diagnostics = editor.wait_for_diagnostics("shop.nx");
    assert_eq!(
        (&diagnostics[0]["code"], &diagnostics[0]["range"]),
        (&json!("syntax_error"), &create_range(3, 34, 35))
    );

    let fix = editor.query_position("codeAction", "shop.nx", (3, 0))[0]["edit"]["changes"]
        [editor.get_uri("shop.nx")][0]
        .take();
    editor.edit_document(
        "shop.nx",
        fix["range"].clone(),
        fix["newText"].as_str().unwrap(),
    );
    assert_eq!(editor.wait_for_diagnostics("shop.nx"), json!([]));
}

#[test]
fn hover_follows_a_goal_from_unbuilt_to_locked_to_stale() {
    let project = create_shop_project();
    let mut editor = Editor::start_server(&project);
    editor.open_document("shop.nx");
    let get_hover = |editor: &mut Editor| {
        editor.query_position("hover", "shop.nx", (7, 10))["contents"]["value"].to_string()
    };
    assert!(get_hover(&mut editor).contains("Not built yet"));

    project.run_nexa(&["build", "shop.nx"]).assert_success();
    let locked = get_hover(&mut editor);
    assert!(
        locked.contains("Locked (verified)") && locked.contains("```python\\ndef solve"),
        "{locked}"
    );

    project.run_nexa(&["harden", "shop.nx"]).assert_success();
    assert!(get_hover(&mut editor).contains("mutants killed"));

    editor.edit_document("shop.nx", create_range(4, 31, 33), "5");
    assert!(get_hover(&mut editor).contains("Stale: it depends on `rate`"));
}

#[test]
fn environment_file_provides_definitions_completions_and_diagnostics() {
    let project = create_shop_project();
    let mut editor = Editor::start_server(&project);
    editor.open_document("shop.nx");
    assert_eq!(
        editor.query_position("definition", "shop.nx", (11, 20)),
        json!({"uri": editor.get_uri("nexa.json"), "range": create_range(1, 11, 25)})
    );
    assert_eq!(
        editor.query_position("completion", "shop.nx", (11, 22))[0]["textEdit"],
        json!({"range": create_range(11, 15, 22), "newText": "checks.gross"})
    );

    project.replace_text("nexa.json", "\"cases\"", "\"caess\"");
    editor.send_notification("workspace/didChangeWatchedFiles", json!({"changes": []}));
    let diagnostic = editor.wait_for_diagnostics("shop.nx")[0].take();
    assert_eq!(
        diagnostic["relatedInformation"][0]["location"]["range"],
        create_range(1, 27, 34),
        "{diagnostic}"
    );
}

#[test]
fn rename_edits_every_program_that_includes_the_declaration() {
    let project = Project::new();
    project
        .write_file("lib/greet.nx", "flow greet {}")
        .write_file("unrelated.nx", "flow greet {}");
    for name in ["open.nx", "closed.nx"] {
        project.write_file(name, "include \"lib/greet.nx\";\nflow main { greet() }");
    }
    let mut editor = Editor::start_server(&project);
    editor.open_document("open.nx");
    let changes = editor.query_position("rename", "open.nx", (1, 14))["changes"].take();
    let edit = |range| json!([{"range": range, "newText": "renamed"}]);
    let expected = json!({
        editor.get_uri("closed.nx"): edit(create_range(1, 12, 17)),
        editor.get_uri("lib/greet.nx"): edit(create_range(0, 5, 10)),
        editor.get_uri("open.nx"): edit(create_range(1, 12, 17)),
    });
    assert_eq!(changes, expected);

    // An unsaved change to the included file applies immediately.
    editor.open_document("lib/greet.nx");
    editor.wait_for_diagnostics("open.nx");
    editor.edit_document("lib/greet.nx", create_range(0, 5, 10), "wave");
    assert_eq!(
        editor.wait_for_diagnostics("open.nx")[0]["code"],
        "undeclared_name"
    );
}

#[test]
fn rename_edits_a_closed_file_with_punctuation_in_its_name() {
    let project = Project::new();
    let punctuation: String = (' '..='~')
        .filter(|character| !character.is_alphanumeric() && *character != '/')
        .collect();
    project.write_file("lib.nx", "flow greet {}").write_file(
        &format!("é{punctuation}.nx"),
        "include \"lib.nx\";\nflow main { greet() }",
    );
    let mut editor = Editor::start_server(&project);
    editor.open_document("lib.nx");
    let changes = editor.query_position("rename", "lib.nx", (0, 6))["changes"].take();
    assert_eq!(changes.as_object().unwrap().len(), 2, "{changes}");
}

#[test]
fn edit_past_the_end_of_a_line_applies_before_the_line_ending() {
    let project = Project::new();
    project.write_file("p.nx", "\u{feff}flow  a {} // 😀\r\nflow b {}\r\n");
    let mut editor = Editor::start_server(&project);
    editor.open_document("p.nx");
    editor.edit_document("p.nx", create_range(0, 99, 99), "!");
    editor.edit_document("p.nx", create_range(0, 6, 7), "c");
    assert_eq!(
        editor.query_position("formatting", "p.nx", (0, 0))[0]["newText"],
        "flow c {} // 😀!\r\nflow b {}\r\n"
    );
}

#[test]
fn line_with_many_diagnostics_offers_the_nearest_fixes() {
    let project = Project::new();
    let goal = |n| format!("goal g{n:03}() -> Itn {{ intent \"x\" }} ");
    let goals: String = (0..500).map(goal).collect();
    project.write_file("p.nx", format!("language \"3.0\" program P {{\n{goals}}}"));
    let mut editor = Editor::start_server(&project);
    editor.open_document("p.nx");
    let last = goals.rfind("Itn").unwrap() as u32;
    let actions = editor.query_position("codeAction", "p.nx", (1, last));
    assert_eq!(actions.as_array().unwrap().len(), 20);
    assert_eq!(
        actions[0]["diagnostics"][0]["range"],
        create_range(1, last, last + 3)
    );
}

#[test]
fn semantic_tokens_never_span_lines() {
    let project = create_shop_project();
    let mut editor = Editor::start_server(&project);
    editor.open_document("shop.nx");
    let data: Vec<usize> = serde_json::from_value(
        editor.query_position("semanticTokens/full", "shop.nx", (0, 0))["data"].take(),
    )
    .unwrap();
    let lines: Vec<Vec<u16>> = SHOP
        .lines()
        .map(|line| line.encode_utf16().collect())
        .collect();
    let (mut line, mut column, mut texts) = (0, 0, Vec::new());
    for token in data.chunks(5) {
        (line, column) = (
            line + token[0],
            token[1] + if token[0] == 0 { column } else { 0 },
        );
        texts.push(String::from_utf16(&lines[line][column..column + token[2]]).unwrap());
    }
    for text in [
        "gross",
        "\"The tax rate, 😀.\"",
        "            def solve(inputs):",
    ] {
        assert!(
            texts.iter().any(|token_text| token_text == text),
            "{text} in {texts:?}"
        );
    }
}

#[test]
fn invalid_requests_get_errors_and_the_server_continues() {
    let project = create_shop_project();
    let mut editor = Editor::start_server(&project);
    assert!(editor.send_request("nexa/unknown", json!({})).is_err());
    assert!(editor.send_request("textDocument/hover", json!(3)).is_err());
    editor.send_notification("textDocument/didOpen", json!({}));
    assert_eq!(
        editor.query_position("hover", "shop.nx", (0, 0)),
        Value::Null
    );
    editor.open_document("shop.nx");
    editor.edit_document("shop.nx", create_range(900, 9, 2), "x");
    assert_eq!(
        editor.query_position("documentSymbol", "shop.nx", (0, 0))[1]["name"],
        "gross"
    );
}

#[cfg(feature = "registries")]
#[test]
fn neovim_fixes_renames_and_formats_a_program() {
    let project = create_shop_project();
    project.write_file(
        "shop.nx",
        SHOP.replace("        depends [rate]", "depends[rat]"),
    );
    project.write_file("session.lua", include_str!("neovim.lua"));
    let mut neovim = project.create_command("nvim");
    neovim.args([
        "--headless",
        "--clean",
        "-n",
        "shop.nx",
        "-c",
        "luafile session.lua",
    ]);
    nexa_tests::Output::from(
        neovim
            .env("NEXA", nexa_tests::get_nexa_binary())
            .output()
            .expect("Neovim is installed"),
    )
    .assert_success();
    let expected = SHOP
        .replace("goal rate", "goal tax")
        .replace("[rate]", "[tax]")
        .replace("[\"rate\"]", "[\"tax\"]");
    assert_eq!(project.read_file("shop.nx"), expected);
}

#[test]
fn uri_with_unescaped_characters_is_served_in_the_editors_spelling() {
    let project = Project::new();
    let directory = r#"[id] é|^{x}`<>"\?#100%"#;
    let (main_path, library_path) = (
        format!("{directory}/main.nx"),
        format!("{directory}/lib.nx"),
    );
    let source = "include \"lib.nx\";\nflow main { greet(); gret() }";
    project
        .write_file(&main_path, source)
        .write_file(&library_path, "flow greet {}");
    let root = project.directory().canonicalize().unwrap();
    let raw_uri = format!("file://{}/{main_path}", root.display());
    let mut editor = Editor::start_server(&project);

    let document = json!({"uri": raw_uri, "languageId": "nexa", "version": 0, "text": source});
    editor.send_notification("textDocument/didOpen", json!({"textDocument": document}));
    let Some(Message::Notification(published)) = Message::read(&mut editor.replies).unwrap() else {
        panic!("expected a diagnostics notification");
    };
    assert_eq!(published.params["uri"], raw_uri);
    assert_eq!(
        published.params["diagnostics"][0]["code"],
        "undeclared_name"
    );

    let position = json!({"line": 1, "character": 14});
    let params = json!({"textDocument": {"uri": raw_uri}, "position": position, "newName": "wave"});
    let definition = editor
        .send_request("textDocument/definition", params.clone())
        .unwrap();
    let library_uri = definition["uri"].as_str().unwrap();
    assert_eq!(
        Url::parse(library_uri).unwrap().to_file_path().unwrap(),
        root.join(library_path)
    );
    let changes = editor.send_request("textDocument/rename", params).unwrap()["changes"].take();
    let expected = json!({
        raw_uri: [{"range": create_range(1, 12, 17), "newText": "wave"}],
        library_uri: [{"range": create_range(0, 5, 10), "newText": "wave"}],
    });
    assert_eq!(changes, expected);
}

#[test]
fn workspace_directory_with_brackets_is_searched_for_includers() {
    let project = Project::new();
    project
        .write_file("[app]/lib.nx", "flow greet {}")
        .write_file(
            "[app]/main.nx",
            "include \"lib.nx\";\nflow main { greet() }",
        );
    let mut editor = Editor::start_in(&project, "[app]");
    editor.open_document("[app]/lib.nx");
    let references = editor.query_position("references", "[app]/lib.nx", (0, 6));
    assert_eq!(references.as_array().unwrap().len(), 2, "{references}");
}
