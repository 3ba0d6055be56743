//! Every standard function: its tool name, parameters, effect and description. Each doc comment
//! inside `tools!` is sent to models and is part of the digest that binds a stored run.

use super::{
    Body, Effect, Parameter, ParameterKind, StandardTool, ToolOutput, console, files, http, json,
    math, regex, shell, text, time,
};

macro_rules! tools {
    (@kind) => { ParameterKind::Text };
    (@kind $kind:ident) => { ParameterKind::$kind };
    (@default) => { None };
    (@default $default:expr) => { Some($default) };
    (@body async $body:path) => { Body::Async(|call| Box::pin(async { $body(call).await.map(ToolOutput::from) })) };
    (@body fn $body:path) => { Body::Sync(|call| $body(call).map(ToolOutput::from)) };
    ($(
        #[doc = $description:literal]
        $effect:ident $function:ident as $name:ident($($parameter:ident $(: $kind:ident)? $(= $default:expr)?),*) => $style:ident $body:path;
    )*) => {
        &[$(StandardTool {
            function: stringify!($function),
            name: stringify!($name),
            description: $description.trim_ascii(),
            parameters: &[$(Parameter {
                name: stringify!($parameter),
                kind: tools!(@kind $($kind)?),
                default: tools!(@default $($default)?),
            }),*],
            effect: Effect::$effect,
            body: tools!(@body $style $body),
        }),*]
    };
}

const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M:%S";

pub(super) static NAMESPACES: [(&str, &[StandardTool]); 12] = [
    ("fs", FS),
    ("http", HTTP),
    ("shell", SHELL),
    ("time", TIME),
    ("json", JSON),
    ("text", TEXT),
    ("regex", REGEX),
    ("hash", HASH),
    ("math", MATH),
    ("code", CODE),
    ("ask_human", ASK_HUMAN),
    ("ui", UI),
];

const FS: &[StandardTool] = tools! {
    /// Reads a text file.
    Reads read as file_read(path, encoding = "utf-8") => fn files::read_file;
    /// Writes a text file, replacing what it held.
    Writes write as file_write(path, content) => fn files::write_file;
    /// Adds text to the end of a file.
    Writes append as file_append(path, content) => fn files::append_to_file;
    /// Deletes a file.
    Writes delete as file_delete(path) => fn files::delete_path;
    /// Replaces every occurrence of old_text in a file.
    Writes edit as file_edit(path, old_text, new_text) => fn files::edit_file;
    /// Tells whether a path exists.
    Reads exists as file_exists(path) => fn files::path_exists;
    /// Lists the paths in a directory that match a glob.
    Reads list as file_list(directory, pattern = "*") => fn files::list_matching_files;
};

const HTTP: &[StandardTool] = tools! {
    /// Fetches a URL and gives its body.
    Sends get as http_get(url, headers: Data = "", timeout: Number = "30") => async http::send_get;
    /// Sends a POST request, and gives the status and the body.
    Sends post as http_post(url, data: Data, headers: Data = "", content_type = "application/json") => async http::send_post;
    /// Sends a PUT request, and gives the status and the body.
    Sends put as http_put(url, data: Data, headers: Data = "") => async http::send_put;
    /// Sends a DELETE request, and gives the status and the body.
    Sends delete as http_delete(url, headers: Data = "") => async http::send_delete;
};

const SHELL: &[StandardTool] = tools! {
    /// Runs one program, with no shell. The command is plain words, or a JSON array of arguments.
    Runs exec as shell_exec(command, timeout: Number = "30") => async shell::execute_command;
    /// Finds a program on the PATH.
    Pure which as shell_which(command) => fn shell::find_executable;
};

const TIME: &[StandardTool] = tools! {
    /// Gives the local time in a strftime format.
    Pure now as time_now(format = DATE_AND_TIME) => fn time::get_current_time;
    /// Writes an ISO 8601 time in a strftime format.
    Pure format as time_format(iso_string, format = DATE_AND_TIME) => fn time::format_time;
    /// Gives the span between two ISO 8601 times in seconds, minutes, hours or days.
    Pure diff as time_diff(start, end, unit = "seconds") => fn time::compute_difference;
    /// Waits for a number of seconds.
    Waits sleep as time_sleep(seconds: Number) => async time::sleep_seconds;
    /// Gives the seconds since 1970.
    Pure timestamp as time_timestamp() => fn time::get_timestamp;
};

const JSON: &[StandardTool] = tools! {
    /// Checks JSON text and indents it.
    Pure parse as json_parse(text) => fn json::indent_text;
    /// Writes data as indented JSON.
    Pure stringify as json_stringify(data: Data, indent: Number = "2") => fn json::stringify_data;
    /// Gives the value at a path, such as a.0.b, in JSON text.
    Pure get as json_get(text, path) => fn json::get_value;
};

const TEXT: &[StandardTool] = tools! {
    /// Splits text at a delimiter.
    Pure split as text_split(text, delimiter = "\n") => fn text::split_text;
    /// Replaces every occurrence of old with new.
    Pure replace as text_replace(text, old, new) => fn text::replace_text;
};

const REGEX: &[StandardTool] = tools! {
    /// Finds every match of a regular expression. The flags are i, m and s.
    Pure match as regex_match(pattern, text, flags = "") => fn regex::find_matches;
    /// Replaces every match of a regular expression. \1 stands for the first group.
    Pure replace as regex_replace(pattern, replacement, text) => fn regex::replace_matches;
};

const HASH: &[StandardTool] = tools! {
    /// Gives the MD5 digest of text.
    Pure md5 as hash_md5(text) => fn text::hash_md5;
    /// Gives the SHA-256 digest of text.
    Pure sha256 as hash_sha256(text) => fn text::hash_sha256;
    /// Encodes text as Base64.
    Pure base64_encode as base64_encode(text) => fn text::encode_base64;
    /// Decodes Base64 to text.
    Pure base64_decode as base64_decode(text) => fn text::decode_base64;
};

const MATH: &[StandardTool] = tools! {
    /// Works out an arithmetic expression, such as (2 + 3) ** 2 / sqrt(4).
    Pure calc as math_calc(expression) => fn math::calculate_expression;
    /// Gives a random integer from min_val to max_val, inclusive.
    Pure random as math_random(min_val: Number, max_val: Number) => fn math::generate_random;
};

const CODE: &[StandardTool] = tools! {
    /// Finds up to 30 lines that match a regular expression, in the files under a directory.
    Reads search_files as search_files(pattern, directory = ".") => fn files::search_files;
    /// Lists up to 50 entries of a directory.
    Reads list_directory as list_directory(directory) => fn files::list_directory;
    /// Replaces every occurrence of old_text in a file.
    Writes file_edit as file_edit(path, old_text, new_text) => fn files::edit_file;
};

const ASK_HUMAN: &[StandardTool] = tools! {
    /// Asks the user a question and gives the answer.
    Waits ask_human as ask_human(prompt, default = "") => async console::ask_human;
};

const UI: &[StandardTool] = tools! {
    /// Shows a title.
    Pure banner as std_ui_banner(title, subtitle = "") => fn console::print_banner;
    /// Shows Markdown text.
    Pure markdown as std_ui_markdown(text) => fn console::print_markdown;
    /// Shows source code.
    Pure code as std_ui_code(code, language = "") => fn console::print_code;
    /// Shows text in a frame.
    Pure panel as std_ui_panel(text, title = "", style = "") => fn console::print_panel;
    /// Shows that work is under way.
    Pure thinking as std_ui_thinking(message = "Thinking", duration: Number = "0") => fn console::print_thinking;
    /// Shows a message of success.
    Pure success as std_ui_success(msg) => fn console::print_notice;
    /// Shows an error message.
    Pure error as std_ui_error(msg) => fn console::print_notice;
    /// Shows a warning.
    Pure warning as std_ui_warning(msg) => fn console::print_notice;
    /// Shows a note.
    Pure info as std_ui_info(msg) => fn console::print_notice;
    /// Shows an agent's reply.
    Pure agent_reply as std_ui_agent_reply(agent_name, reply) => fn console::print_agent_reply;
    /// Shows a tool call.
    Pure tool_call as std_ui_tool_call(tool_name, args: Data = "") => fn console::print_tool_call;
    /// Reads a line from the user.
    Waits input as std_ui_input(prompt = "nexa> ") => async console::read_input;
};

/// Tools outside any namespace, which run when a program declares or uses their names.
pub(super) const BUILTINS: &[StandardTool] = tools! {
    /// Gives the SHA-256 digest of text.
    Pure calculate_hash as calculate_hash(text) => fn text::hash_sha256;
    /// Gives the time, locally or in an IANA time zone.
    Pure get_current_time as get_current_time(timezone = "", format = DATE_AND_TIME) => fn time::get_current_time;
    /// Reads a text file.
    Reads read_file as read_file(path) => fn files::read_file;
    /// Writes a text file, replacing what it held.
    Writes write_file as write_file(path, content) => fn files::write_file;
    /// Replaces every occurrence of old_text in a file.
    Writes edit_file as edit_file(path, old_text, new_text) => fn files::edit_file;
    /// Searches the web.
    Sends web_search as web_search(query) => async http::search_web;
};
