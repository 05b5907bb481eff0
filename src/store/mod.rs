//! What is remembered between calls.

pub mod captures;
pub mod claims;
pub mod conversation;
pub mod database;
pub mod ledger;
