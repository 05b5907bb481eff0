//! Understanding source files: outlines and the symbols in them.
