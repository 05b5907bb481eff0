//! Answers that workers have given, kept for a while so that none is paid for twice.
//!
//! An answer is filed under a hash of all that went into it. A failure here only costs a request.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::system::dirs::Dirs;
use crate::system::files;

const LARGEST_ANSWER: u64 = 4 << 20;

/// The user's cache of answers.
pub struct Answers {
    folder: PathBuf,
    kept_for: Duration,
}

impl Answers {
    /// The cache, in which an answer lasts this many hours.
    pub fn new(dirs: &Dirs, hours: u64) -> Self {
        let kept_for = Duration::from_secs(hours.saturating_mul(3_600));
        Self { folder: dirs.cache.join("answers"), kept_for }
    }

    /// The answer under `key`, unless it has expired.
    pub fn get(&self, key: &str) -> Option<String> {
        let path = Some(self.folder.join(key)).filter(|path| self.is_fresh(path))?;
        let answer = String::from_utf8(files::read(&path, LARGEST_ANSWER).ok()?).ok()?;
        (!answer.is_empty()).then_some(answer)
    }

    /// Keeps `answer` under `key`.
    pub fn put(&self, key: &str, answer: &str) {
        if !self.kept_for.is_zero() {
            files::write_private(&self.folder.join(key), answer.as_bytes()).ok();
        }
    }

    /// Removes the answers that have expired.
    pub fn prune(&self) {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for path in paths.map(|entry| entry.path()).filter(|path| !self.is_fresh(path)) {
            fs::remove_file(path).ok();
        }
    }

    fn is_fresh(&self, path: &Path) -> bool {
        let written = path.metadata().and_then(|file| file.modified());
        written.is_ok_and(|time| time.elapsed().unwrap_or_default() < self.kept_for)
    }
}
