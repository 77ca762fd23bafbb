//! YAML, as `yamlencode` writes it and `yamldecode` reads it.

mod decode;
mod encode;
mod scalar;

pub(crate) use decode::decode;
pub(crate) use encode::encode;
