//! The versions of the template language, named after the OpenStack releases that brought them.

/// A version of the template language. The CloudFormation forms count as the first, and releases
/// that changed nothing here are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    Icehouse,
    Juno,
    Kilo,
    Liberty,
    Mitaka,
    Newton,
    Ocata,
    Pike,
    Wallaby,
}
