//! Finds the `removed` block that speaks for a resource.

use orogen_addr::ConfigResource;
use orogen_config::{Removed, RemovedTarget};

use super::{Program, ProvisionerItem, SiteId};

/// The `removed` block that covers a resource.
pub(crate) struct Removal<'p, 'a> {
    pub site: SiteId,
    pub block: &'a Removed,
    pub provisioners: &'p [ProvisionerItem<'a>],
}

impl<'a> Program<'a> {
    /// Finds the `removed` block for a resource. One that names the resource wins over one that
    /// names a module around it.
    pub fn removal(&self, addr: &ConfigResource) -> Option<Removal<'_, 'a>> {
        let names = addr.module.names();
        let sites = (0..=names.len())
            .map_while(|depth| self.find_site(&names[..depth].iter().cloned().collect()));
        let removals = sites.flat_map(|site| {
            let unit = self.unit(site);
            unit.module
                .removed
                .iter()
                .zip(&unit.removed)
                .map(move |(block, provisioners)| Removal { site, block, provisioners })
        });
        let closeness = |removal: &Removal<'_, '_>| {
            let rest = &names[self.sites[removal.site].path.names().len()..];
            match &removal.block.from {
                RemovedTarget::Resource(from) => (from.module.names() == rest
                    && from.resource == addr.resource)
                    .then_some(usize::MAX),
                RemovedTarget::Module(from) => rest
                    .starts_with(from.names())
                    .then(|| names.len() - rest.len() + from.names().len()),
            }
        };
        let (_, closest) = removals
            .filter_map(|removal| Some((closeness(&removal)?, removal)))
            .max_by_key(|(closeness, _)| *closeness)?;
        Some(closest)
    }
}
