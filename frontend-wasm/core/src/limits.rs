//! The resource limits of a candidate: the `limits` of an environment or of one check.

use schemars::JsonSchema;
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

/// Declares each limit once, with its default and bounds, for both structs below.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident = $default:literal in $min:literal..=$max:literal;)*) => {
        /// The resources of one sandbox.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(from = "LimitOverrides")]
        pub struct Limits {
            $($(#[$doc])* pub $name: u32,)*
        }

        /// The limits that one check sets differently from its environment.
        #[derive(
            Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema,
        )]
        #[serde(default, deny_unknown_fields)]
        pub struct LimitOverrides {
            $(
                $(#[$doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                #[schemars(with = "Option<u32>", range(min = $min, max = $max))]
                $name: Option<Bounded<$min, $max>>,
            )*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            #[must_use]
            pub fn with(self, overrides: &LimitOverrides) -> Self {
                Self { $($name: overrides.$name.map_or(self.$name, |limit| limit.0),)* }
            }
        }
    };
}

limits! {
    /// Memory of all the sandbox's processes together, in MiB.
    memory_mib = 128 in 32..=262_144;
    /// The CPU count.
    cpus = 1 in 1..=256;
    /// The maximum number of concurrent processes and threads.
    processes = 64 in 8..=16_384;
    /// The maximum size of one case's printed output and, separately, of its result, in KiB.
    output_kib = 1024 in 1..=65_536;
    /// Space for files that a case writes, in MiB.
    scratch_mib = 64 in 1..=65_536;
    /// Wall-clock seconds for one case.
    case_seconds = 30 in 1..=3600;
}

impl Limits {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl LimitOverrides {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl From<LimitOverrides> for Limits {
    fn from(overrides: LimitOverrides) -> Self {
        Self::default().with(&overrides)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
struct Bounded<const MIN: u32, const MAX: u32>(u32);

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Bounded<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = i64::deserialize(deserializer)?;
        match u32::try_from(value) {
            Ok(value) if (MIN..=MAX).contains(&value) => Ok(Self(value)),
            _ => Err(D::Error::invalid_value(
                Unexpected::Signed(value),
                &format!("a whole number from {MIN} to {MAX}").as_str(),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_overrides_only_what_it_names() {
        let limits: Limits = serde_json::from_str(r#"{"memory_mib": 256}"#).unwrap();
        let overrides = serde_json::from_str(r#"{"case_seconds": 600}"#).unwrap();
        let limits = limits.with(&overrides);
        assert_eq!(
            (limits.memory_mib, limits.case_seconds, limits.cpus),
            (256, 600, 1)
        );
    }

    #[test]
    fn limit_out_of_range_reports_the_range() {
        let error = serde_json::from_str::<Limits>(r#"{"cpus": 0}"#).unwrap_err();
        assert!(error.to_string().contains("from 1 to 256"), "{error}");
    }
}
