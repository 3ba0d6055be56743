//! The keywords of language 3.0, with their documentation and snippets.

use crate::editor::Keyword;

#[rustfmt::skip]
pub const FILE: [Keyword; 3] = [
    ("language", "The version of the language that this file is in.", "language \"3.0\""),
    ("program", "A set of goals that are built and locked together.", "program ${1:Name} {\n\t${2}\n}"),
    ("include", "Adds the types and goals of a library to this program.", "include \"${1}.nxlib\""),
];

#[rustfmt::skip]
pub const MEMBERS: [Keyword; 4] = [
    (
        "goal",
        "A contract for a value or, with parameters, for a function.",
        "goal ${1:name}(${2}) -> ${3:String} {\n\tintent \"${4}\"\n\tcapabilities [sandbox.exec]\n\t${5}\n}",
    ),
    ("type", "A record with exactly these fields, or an alias of another type.", "type ${1:Name} = {${2:field}: ${3:String}}"),
    (
        "on",
        "Resolves a runtime goal when an event arrives, and proposes its patch for approval.",
        "on ${1:event} as request {\n\tlet patch = resolve ${2:goal}(request)\n\tpropose ${3:repo}.apply(patch) requires human.approval\n}",
    ),
    ("target", "The language of the code, the properties and the export. Without it, Python.", "target ${1:typescript}"),
];

#[rustfmt::skip]
pub const CLAUSES: [Keyword; 11] = [
    ("intent", "What the goal is for, in your words. The model reads it.", "intent \"${1}\""),
    ("example", "A case that the model may see, and that the code must pass.", "example {${1}} -> ${2}"),
    ("ensure", "A check, from `checks/` or the environment file. The model never sees its expected values.", ""),
    ("property", "An expression that must be true of `result` for every valid input.", "property \"${1}\""),
    ("requires", "An expression that is true of every valid input.", "requires \"${1}\""),
    ("capabilities", "What the goal may do.", "capabilities [${1:sandbox.exec}]"),
    ("depends", "Goals whose values this one receives, and functions that it may call.", "depends [${1}]"),
    ("review", "Something that a model must confirm about the code.", "review model(\"${1}\")"),
    ("implementation", "Where the code comes from. Without this clause it is open.", ""),
    ("stage", "When the goal is resolved. Without this clause, in the build.", ""),
    ("context", "The repository snapshot that the goal is about.", ""),
];

#[rustfmt::skip]
pub const STAGES: [Keyword; 2] = [
    ("build", "Resolved by `nexa build`, and kept in the lock.", ""),
    ("runtime", "Resolved anew for each input.", ""),
];

#[rustfmt::skip]
pub const IMPLEMENTATIONS: [Keyword; 5] = [
    ("open", "A model proposes the code.", ""),
    ("python", "Your own code, which defines a function with the goal's name and parameters.", "python \"\"\"\n\tdef ${1:name}(${2}):\n\t\treturn ${3:None}\n\"\"\""),
    ("typescript", "Your own code, which exports a function with the goal's name and parameters.", "typescript \"\"\"\n\texport function ${1:name}(${2}) {\n\t\treturn ${3:null};\n\t}\n\"\"\""),
    ("file", "Your own code, in a file under this source's directory.", "file \"${1}.py\""),
    ("value", "A JSON literal.", ""),
];

pub const REVIEWERS: [Keyword; 1] = [("model", "The environment's model.", "model(\"${1}\")")];

pub const OUTCOMES: [Keyword; 1] = [(
    "raises",
    "The call must raise this exception, or a subclass of it.",
    "",
)];

#[rustfmt::skip]
pub const CAPABILITIES: [Keyword; 4] = [
    ("sandbox.exec", "Run code in the sandbox. Without it, a goal can only be a literal value.", ""),
    ("repo.read", "Read the repository's snapshot.", ""),
    ("sandbox.write", "Write a patched copy of the repository in the sandbox, for checks to run in.", ""),
    ("model.call", "Grants nothing: code in the sandbox never reaches a model.", ""),
];

#[rustfmt::skip]
pub const TYPES: [Keyword; 13] = [
    ("String", "Text.", ""),
    ("Int", "A whole number: of any size in Python, a safe integer in TypeScript. `1.0` is not one.", ""),
    ("Float", "Any finite number. `3` and `3.0` compare equal.", ""),
    ("Bool", "`true` or `false`.", ""),
    ("Decimal", "An exact number, such as `\"10.50\"`.", ""),
    ("Date", "A calendar date, such as `\"2027-03-31\"`.", ""),
    ("DateTime", "An instant with an offset, such as `\"2027-03-31T09:30:00Z\"`.", ""),
    ("Bytes", "Binary data, written in Base64.", ""),
    ("Json", "Any JSON value.", ""),
    ("Unit", "Only `null`.", ""),
    ("Repository", "A repository under maintenance.", ""),
    ("ChangeRequest", "An object that says what should change in a repository.", ""),
    ("Patch", "Changes to the files of a repository.", ""),
];

pub const EXCEPTIONS: [&str; 6] = [
    "ValueError",
    "TypeError",
    "KeyError",
    "IndexError",
    "ZeroDivisionError",
    "OverflowError",
];

pub fn get_keyword_documentation(word: &str) -> Option<&'static str> {
    let tables: [&[Keyword]; 8] = [
        &FILE,
        &MEMBERS,
        &CLAUSES,
        &STAGES,
        &IMPLEMENTATIONS,
        &OUTCOMES,
        &CAPABILITIES,
        &TYPES,
    ];
    tables
        .into_iter()
        .flatten()
        .find(|(known, ..)| *known == word)
        .map(|(_, documentation, _)| *documentation)
}
