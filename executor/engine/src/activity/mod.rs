//! Activities: recorded, cancellable runs of a goal against one revision.

pub(crate) mod execute;
pub(crate) mod record;
pub(crate) mod run;
