//! The machine: where our files live, safe ways to read and write files, and whatever differs
//! between platforms.

pub mod dirs;
pub mod files;
pub mod platform;
pub mod secrets;
