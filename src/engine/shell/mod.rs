//! Reads a shell line as the commands it runs and the files they touch.
