//! The JSON-RPC interfaces that Nexa serves on standard input and output.

pub mod author;
pub mod mcp;
