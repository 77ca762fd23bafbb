//! The JSON forms of types and values, byte for byte as Terraform and OpenTofu write them.
//!
//! The *typed* form, used in state, is read and written against a type: wherever that says
//! [`Type::Dynamic`](crate::Type::Dynamic), the value is wrapped as `{"value":…,"type":…}`. The
//! *plain* form has no wrappers, and reads back as objects, tuples and primitives.
//!
//! JSON has no unknown values or infinities, which are errors, and no marks, which are ignored.

mod read;
mod tokens;
mod write;

pub use read::{decode, decode_lenient, decode_plain, decode_type};
pub use write::{encode, encode_plain, encode_type, write_string};
