//! The generic resource specification and its translations.
