//! The signatures of the functions and methods that the interpreter provides.

/// A built-in function or method.
#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// The number of leading `parameters` that have no default.
    pub required_count: usize,
}

/// A function that is also available to a model as a tool.
#[derive(Debug)]
pub struct StandardFunction {
    pub tool_name: &'static str,
    pub signature: Signature,
}

/// `name(required, …; optional, …)`
macro_rules! signature {
    ($name:ident($($required:ident),* $(; $($optional:ident),+)?)) => {
        Signature {
            name: stringify!($name),
            parameters: &[$(stringify!($required),)* $($(stringify!($optional)),+)?],
            required_count: <[&str]>::len(&[$(stringify!($required)),*]),
        }
    };
}

macro_rules! signatures {
    ($($name:ident $parameters:tt)*) => { &[$(signature!($name $parameters)),*] };
}

macro_rules! functions {
    ($($name:ident $parameters:tt as $tool_name:ident)*) => {
        &[$(StandardFunction {
            tool_name: stringify!($tool_name),
            signature: signature!($name $parameters),
        }),*]
    };
}

/// The namespaces of `std`, with their functions.
#[rustfmt::skip]
pub const STANDARD_LIBRARY: &[(&str, &[StandardFunction])] = &[
    ("ask_human", functions! {
        ask_human(prompt; default) as ask_human
    }),
    ("code", functions! {
        search_files(pattern; directory) as search_files
        list_directory(directory) as list_directory
        file_edit(path, old_text, new_text) as file_edit
    }),
    ("fs", functions! {
        read(path; encoding) as file_read
        write(path, content) as file_write
        append(path, content) as file_append
        delete(path) as file_delete
        edit(path, old_text, new_text) as file_edit
        exists(path) as file_exists
        list(directory; pattern) as file_list
    }),
    ("hash", functions! {
        md5(text) as hash_md5
        sha256(text) as hash_sha256
        base64_encode(text) as base64_encode
        base64_decode(text) as base64_decode
    }),
    ("http", functions! {
        get(url; headers, timeout) as http_get
        post(url, data; headers, content_type) as http_post
        put(url, data; headers) as http_put
        delete(url; headers) as http_delete
    }),
    ("json", functions! {
        parse(text) as json_parse
        stringify(data; indent) as json_stringify
        get(text, path) as json_get
    }),
    ("math", functions! {
        calc(expression) as math_calc
        random(min_val, max_val) as math_random
    }),
    ("regex", functions! {
        match(pattern, text; flags) as regex_match
        replace(pattern, replacement, text) as regex_replace
    }),
    ("shell", functions! {
        exec(command; timeout) as shell_exec
        which(command) as shell_which
    }),
    ("text", functions! {
        split(text; delimiter) as text_split
        replace(text, old, new) as text_replace
    }),
    ("time", functions! {
        now(; format) as time_now
        format(iso_string; format) as time_format
        diff(start, end; unit) as time_diff
        sleep(seconds) as time_sleep
        timestamp() as time_timestamp
    }),
    ("ui", functions! {
        banner(title; subtitle) as std_ui_banner
        markdown(text) as std_ui_markdown
        code(code; language) as std_ui_code
        panel(text; title, style) as std_ui_panel
        thinking(; message, duration) as std_ui_thinking
        success(msg) as std_ui_success
        error(msg) as std_ui_error
        warning(msg) as std_ui_warning
        info(msg) as std_ui_info
        agent_reply(agent_name, reply) as std_ui_agent_reply
        tool_call(tool_name; args) as std_ui_tool_call
        input(; prompt) as std_ui_input
    }),
];

/// The built-in tools that belong to no namespace.
pub const GLOBAL_TOOLS: &[Signature] = signatures! {
    calculate_hash(text)
    get_current_time(; timezone, format)
    read_file(path)
    write_file(path, content)
    edit_file(path, old_text, new_text)
    web_search(query)
};

/// The built-in functions that take a fixed list of parameters.
pub const BUILTIN_FUNCTIONS: &[Signature] = signatures! {
    abs(value) bool(value) float(value) int(value) len(value) sorted(value) str(value) sum(value)
    exit(; status) img(path) input(; prompt) secret(name)
    range(start; stop, step) round(number; digits)
};

/// The methods of strings, lists and maps.
pub const VALUE_METHODS: &[Signature] = signatures! {
    upper() lower() strip(; characters) split(; separator) join(items) replace(old, new)
    startswith(prefix) endswith(suffix) contains(item) append(item)
    get(key; default) keys() values() items()
};

pub(super) const AGENT_METHODS: &[&str] = &["run", "execute", "continue_run", "decide", "clone"];

/// The namespaces of `std` that do not access the host, and so work in a sandboxed tool.
pub const PURE_NAMESPACES: &[&str] = &["hash", "json", "math", "regex", "text", "time"];

/// Returns the functions of `std.NAMESPACE`.
pub(super) fn find_namespace(namespace: &str) -> Option<&'static [StandardFunction]> {
    let entry = STANDARD_LIBRARY.iter().find(|(name, _)| *name == namespace);
    entry.map(|(_, functions)| *functions)
}

/// Returns the signature of `std.NAMESPACE.FUNCTION`. `shell.run` is an alias of `shell.exec`.
pub(super) fn find_standard_function(namespace: &str, name: &str) -> Option<&'static Signature> {
    let name = if (namespace, name) == ("shell", "run") {
        "exec"
    } else {
        name
    };
    let mut signatures = find_namespace(namespace)?
        .iter()
        .map(|function| &function.signature);
    signatures.find(|signature| signature.name == name)
}

/// Returns the tool name and the signature of every built-in tool.
pub(super) fn list_builtin_tools() -> impl Iterator<Item = (&'static str, &'static Signature)> {
    let functions = STANDARD_LIBRARY
        .iter()
        .flat_map(|(_, functions)| *functions);
    functions
        .map(|function| (function.tool_name, &function.signature))
        .chain(GLOBAL_TOOLS.iter().map(|tool| (tool.name, tool)))
}

pub(super) fn find_builtin_tool(name: &str) -> Option<&'static Signature> {
    let tool = list_builtin_tools().find(|(tool_name, _)| *tool_name == name);
    tool.map(|(_, signature)| signature)
}
