//! Repository changes. A handler's goal is resolved into a proposal, the user approves the proposal
//! with a grant, and only then is the patch applied. Each stage stores a separate record.

pub(crate) mod apply;
pub(crate) mod closure;
pub(crate) mod conversation;
pub(crate) mod error;
pub(crate) mod grant;
pub(crate) mod proposal;
pub(crate) mod propose;
pub(crate) mod review;
pub(crate) mod revise;
pub(crate) mod status;
pub(crate) mod testing;
pub(crate) mod workspace;
