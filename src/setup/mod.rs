//! Connecting to an agent: `init`, `uninstall` and `doctor`.
