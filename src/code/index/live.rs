//! The trees that this process holds, each kept current from one call to the next.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use super::refresh::{Suspects, refresh};
use super::watch::Watch;
use super::{Progress, Settings, TooMany, Tree, cache};

/// Reading fewer files and folders than this again costs less than rewriting the cache.
const WORTH_SAVING: usize = 4;
/// The same for a process that stays, which saves only for the sake of the next one.
const WORTH_SAVING_WHILE_SERVING: usize = 64;

static HELD: Mutex<BTreeMap<PathBuf, Held>> = Mutex::new(BTreeMap::new());

struct Held {
    settings: Settings,
    tree: Arc<Tree>,
    watching: Watching,
    unsaved: usize,
}

/// In every state but `On`, a call looks at the stamp of every file and folder.
#[derive(Default)]
enum Watching {
    #[default]
    Off,
    /// Watches are set on another thread, so that no answer waits for them.
    Starting(JoinHandle<anyhow::Result<Watch>>),
    On(Watch),
    Impossible,
}

/// The tree of a root as it is now.
pub fn current(
    settings: &Settings,
    cache: &Path,
    watch: bool,
    progress: &Progress,
) -> Result<Arc<Tree>, TooMany> {
    let mut all = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    let held = all.remove(&settings.root).filter(|held| held.settings == *settings);
    let mut held = held.unwrap_or_else(|| Held {
        settings: settings.clone(),
        tree: Arc::new(cache::load(cache, settings).unwrap_or_default()),
        watching: Watching::Off,
        unsaved: 0,
    });
    let suspects = held.suspects();
    if let Some(new) = refresh(&held.tree, &suspects, settings, progress)? {
        let [before, after] =
            [&*held.tree, &new.tree].map(|it| it.folders.iter().map(|it| &it.name));
        if !before.eq(after) && !matches!(held.watching, Watching::Impossible) {
            held.watching = Watching::Off;
        }
        held.unsaved += new.read;
        held.tree = Arc::new(new.tree);
    }
    if held.unsaved >= if watch { WORTH_SAVING_WHILE_SERVING } else { WORTH_SAVING } {
        held.unsaved = 0;
        if let Err(error) = cache::save(cache, settings, &held.tree) {
            tracing::warn!("the index is not kept for the next run: {error:#}");
        }
    }
    let tree = Arc::clone(&held.tree);
    if watch && matches!(held.watching, Watching::Off) {
        let (root, tree, cache) = (settings.root.clone(), Arc::clone(&tree), cache.to_owned());
        let start = move || Watch::start(&root, &tree.folders, &cache);
        held.watching = Watching::Starting(thread::spawn(start));
    }
    all.insert(settings.root.clone(), held);
    Ok(tree)
}

impl Held {
    fn suspects(&mut self) -> Suspects {
        let mut changes = None;
        self.watching = match std::mem::take(&mut self.watching) {
            // What changed before the watches were set is found by this call's look at everything.
            Watching::Starting(thread) if thread.is_finished() => match thread.join() {
                Ok(Ok(mut watch)) => {
                    watch.changes(&self.tree).map_or(Watching::Off, |_| Watching::On(watch))
                }
                Ok(Err(error)) => {
                    tracing::warn!("each call checks every file, with no watch: {error:#}");
                    Watching::Impossible
                }
                Err(_) => Watching::Impossible,
            },
            Watching::On(mut watch) => {
                changes = watch.changes(&self.tree);
                if changes.is_some() { Watching::On(watch) } else { Watching::Off }
            }
            other => other,
        };
        changes.map_or(Suspects::All, Suspects::Only)
    }
}
