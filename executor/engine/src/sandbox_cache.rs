//! The idle sandboxes of one operation. One sandbox serves many candidates, but never two
//! operations.

use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::limits::Limits;
use nexa_core::open::Target;
use nexa_core::open::lock::AcceptanceSettings;
use nexa_sandbox::{HashSeed, Sandbox, SandboxError, SandboxPool};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::environment::LoadedEnvironment;

/// Standby sandboxes start after this delay, so that they take no processor from the response that
/// precedes them.
const STANDBY_DELAY: Duration = Duration::from_millis(5);

/// The settings that a sandbox is started with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SandboxKind {
    pub target: Target,
    pub limits: Limits,
    pub hash_seed: HashSeed,
}

enum IdleSandbox {
    Starting(AbortOnDropHandle<Result<Sandbox, SandboxError>>),
    Ready(Sandbox),
}

pub(crate) struct SandboxCache {
    pool: SandboxPool,
    idle: Mutex<Vec<(SandboxKind, IdleSandbox)>>,
}

impl SandboxCache {
    pub fn new(pool: SandboxPool) -> Self {
        Self {
            pool,
            idle: Mutex::default(),
        }
    }

    pub fn get_default_kind(&self, target: Target, hash_seed: HashSeed) -> SandboxKind {
        SandboxKind {
            target,
            limits: self.pool.limits(),
            hash_seed: match target {
                Target::Python => hash_seed,
                // No order in JavaScript depends on a hash seed, so one sandbox serves for both.
                Target::TypeScript => HashSeed::Default,
            },
        }
    }

    /// Starts a sandbox with `hash_seed` in the background, unless one is idle.
    pub fn prewarm_sandbox(&self, target: Target, hash_seed: HashSeed) {
        self.prewarm_after(target, hash_seed, None);
    }

    fn prewarm_after(&self, target: Target, hash_seed: HashSeed, delay: Option<Duration>) {
        let kind = self.get_default_kind(target, hash_seed);
        let mut idle = self.idle.lock();
        if idle.iter().all(|(other, _)| *other != kind) {
            let pool = self.pool.with_target(target);
            let launch = tokio::spawn(async move {
                if let Some(delay) = delay {
                    tokio::time::sleep(delay).await;
                }
                pool.start_with_seed(hash_seed).await
            });
            idle.push((kind, IdleSandbox::Starting(AbortOnDropHandle::new(launch))));
        }
    }

    pub async fn acquire_sandbox(&self, kind: SandboxKind) -> Result<Sandbox, SandboxError> {
        let cached = {
            let mut idle = self.idle.lock();
            let index = idle.iter().position(|(other, _)| *other == kind);
            index.map(|index| idle.remove(index).1)
        };
        let sandbox = match cached {
            Some(IdleSandbox::Ready(sandbox)) => Some(sandbox),
            // A failed launch is repeated, because its cause may have been corrected since.
            Some(IdleSandbox::Starting(launch)) => launch.await.ok().and_then(Result::ok),
            None => None,
        };
        match sandbox.filter(Sandbox::is_alive) {
            Some(sandbox) => Ok(sandbox),
            None => {
                self.pool
                    .with_target(kind.target)
                    .with_limits(kind.limits)
                    .start_with_seed(kind.hash_seed)
                    .await
            }
        }
    }

    pub fn release_sandbox(&self, kind: SandboxKind, sandbox: Sandbox) {
        self.idle.lock().push((kind, IdleSandbox::Ready(sandbox)));
    }

    /// Returns the supervisor's Python version. It fails if no sandbox for `target` can start.
    pub async fn get_python_version(&self, target: Target) -> Result<[u32; 3], SandboxError> {
        let kind = self.get_default_kind(target, HashSeed::Default);
        let sandbox = self.acquire_sandbox(kind).await?;
        let version = sandbox.get_python_version().await?;
        self.release_sandbox(kind, sandbox);
        Ok(version)
    }
}

/// Unused sandboxes that a server starts before its next operation, which consumes them.
#[derive(Default)]
pub struct StandbySandboxes(Option<(Digest, SandboxCache)>);

impl StandbySandboxes {
    /// Starts the sandboxes that verify a function in `environment`, unless they are started.
    pub fn start_sandboxes(&mut self, environment: &LoadedEnvironment, target: Target) {
        let cache = std::mem::take(self).into_cache(environment);
        let cache = cache.unwrap_or_else(|| SandboxCache::new(environment.sandboxes().clone()));
        cache.prewarm_after(target, HashSeed::Default, Some(STANDBY_DELAY));
        cache.prewarm_after(target, HashSeed::Alternate, Some(STANDBY_DELAY));
        self.0 = Some((compute_settings_digest(environment), cache));
    }

    /// Returns the sandboxes, unless they were started with other settings than `environment` has.
    pub(crate) fn into_cache(self, environment: &LoadedEnvironment) -> Option<SandboxCache> {
        let (digest, cache) = self.0?;
        (digest == compute_settings_digest(environment)).then_some(cache)
    }
}

fn compute_settings_digest(environment: &LoadedEnvironment) -> Digest {
    Digest::from_value(&(
        environment.compute_sandbox_setting_digest(),
        environment.get_packages_digest(),
    ))
}
