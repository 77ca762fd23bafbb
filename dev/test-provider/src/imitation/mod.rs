//! Imitations of real providers that cannot be installed for tests. Each has the part of the real schema that
//! our examples use, written from the provider's manual, and the habits of the oldest SDK.
//!
//! Objects are kept as `cloud/ID.json`. Each change, and each read of a data source, is a line in `cloud/events`.
//! Creating a cluster takes as many seconds as `OROGEN_TEST_PROVIDER_DELAY` says.

mod alicloud;
mod kind;
mod service;
mod tencentcloud;

use std::io;
use std::path::Path;

use service::Imitation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    /// `aliyun/alicloud` and `hashicorp/alicloud`: what a managed Kubernetes cluster needs.
    Alibaba,
    /// `tencentcloudstack/tencentcloud`: `tencentcloud_instances` and `tencentcloud_vpc`.
    Tencent,
}

impl Cloud {
    pub const ALL: [Self; 2] = [Self::Alibaba, Self::Tencent];

    /// The provider's name, with which its types start.
    pub fn name(self) -> &'static str {
        match self {
            Self::Alibaba => "alicloud",
            Self::Tencent => "tencentcloud",
        }
    }

    /// Adds the imitation to the filesystem mirror at `mirror`, under each of its addresses.
    pub fn install(self, mirror: &Path) -> io::Result<()> {
        let (version, owners) = match self {
            Self::Alibaba => {
                ("1.240.0", ["registry.opentofu.org/aliyun", "registry.opentofu.org/hashicorp"])
            }
            Self::Tencent => (
                "1.81.0",
                [
                    "registry.opentofu.org/tencentcloudstack",
                    "registry.terraform.io/tencentcloudstack",
                ],
            ),
        };
        owners.into_iter().try_for_each(|owner| {
            let address = format!("{owner}/{}", self.name());
            crate::install_as(mirror, &address, version, self.name(), None).map(drop)
        })
    }

    pub(crate) fn service(self) -> Imitation {
        match self {
            Self::Alibaba => alicloud::imitation(),
            Self::Tencent => tencentcloud::imitation(),
        }
    }
}
