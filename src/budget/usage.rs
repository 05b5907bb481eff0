//! The latest reading of the plan's usage windows. Only the status line is given these, so it
//! records them for the hook.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::system::dirs::Dirs;
use crate::system::files;

/// The client's name for each window, and the short one that we show.
const WINDOWS: &[(&str, &str)] = &[("five_hour", "5h"), ("seven_day", "7d")];

/// One window's last reading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// How much is used, from 0 to 100.
    pub percent: f64,
    /// When it starts again from nothing.
    pub resets_at: Option<i64>,
    read_at: i64,
    session: String,
}

/// The windows whose readings still hold, by short name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage(pub BTreeMap<String, Window>);

fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("usage.json")
}

impl Usage {
    /// The recorded readings that have not reset, and are at most `fresh_for` seconds old.
    pub fn current(dirs: &Dirs, now: i64, fresh_for: u64) -> Self {
        let recorded = files::read(&path(dirs), 1 << 16)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut usage: Self = recorded.unwrap_or_default();
        usage.0.retain(|_, window| {
            now.abs_diff(window.read_at) <= fresh_for && !window.has_reset(now)
        });
        usage
    }

    /// Takes in the `rate_limits` of a status line input, and records the result if it is new.
    pub fn record(&mut self, dirs: &Dirs, status: &Value, now: i64) -> io::Result<()> {
        let before = self.clone();
        let session = status.get("session_id").and_then(Value::as_str).unwrap_or_default();
        for (field, name) in WINDOWS {
            let number = |key: &str| status.get("rate_limits")?.get(field)?.get(key)?.as_f64();
            let Some(percent) = number("used_percentage").filter(|percent| *percent >= 0.0) else {
                continue;
            };
            let resets_at = number("resets_at").map(|time| time as i64);
            let new = Window { percent, resets_at, read_at: now, session: session.to_owned() };
            // An idle conversation redraws with the figures it last saw, which another has overtaken.
            let overtaken = |old: &Window| {
                old.session != session
                    && (new.has_reset(now) || (old.resets_at == resets_at && old.percent > percent))
            };
            if !self.0.get(*name).is_some_and(overtaken) {
                self.0.insert((*name).to_owned(), new);
            }
        }
        self.0.retain(|_, window| !window.has_reset(now));
        if *self == before {
            Ok(())
        } else {
            files::write_private(&path(dirs), &serde_json::to_vec(self)?)
        }
    }

    /// The hotter window's percentage.
    pub fn hottest(&self) -> Option<f64> {
        self.0.values().map(|window| window.percent).reduce(f64::max)
    }
}

impl Window {
    fn has_reset(&self, now: i64) -> bool {
        self.resets_at.is_some_and(|reset| reset <= now)
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let windows: Vec<String> = self
            .0
            .iter()
            .map(|(name, window)| format!("{name} {}%", window.percent.floor()))
            .collect();
        f.write_str(&windows.join(" · "))
    }
}
