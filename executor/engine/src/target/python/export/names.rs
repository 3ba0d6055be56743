//! Maps Nexa names to valid, distinct Python identifiers.

use std::collections::HashSet;

use nexa_core::open::python::is_keyword;

/// One namespace. A reserved or duplicate name gets trailing underscores.
#[derive(Default)]
pub struct NameAllocator {
    taken: HashSet<String>,
}

impl NameAllocator {
    pub fn with_reserved(taken: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            taken: taken.into_iter().map(Into::into).collect(),
        }
    }

    pub fn allocate_name(&mut self, preferred_name: &str) -> String {
        // Python gives a meaning to some names that start with two underscores.
        let mut name = if preferred_name.starts_with("__") {
            format!("nexa{preferred_name}")
        } else {
            preferred_name.to_owned()
        };
        while is_keyword(&name) || !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}
