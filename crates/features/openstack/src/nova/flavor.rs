//! `OS::Nova::Flavor`

use orogen_heat::resource_type::{Property, ResourceType, Shape};

use crate::collection::FLAVORS;
use crate::driver::list_changes;
use crate::json::{items, take};
use crate::rest::Rest;
use crate::sharing::{observe_specs, set_access, set_specs};

const IS_PUBLIC: &str = "os-flavor-access:is_public";
const SPECS: &str = "os-extra_specs";

const fn size(name: &'static str) -> Property {
    Property::integer(name, 0, i64::MAX)
}

pub static FLAVOR: Rest = Rest {
    kind: ResourceType {
        name: "OS::Nova::Flavor",
        attributes: &["extra_specs", "is_public"],
        id_property: Some("flavorid"),
        properties: &[
            Property::text("name"),
            size("disk").default("0"),
            size("ephemeral").default("0"),
            Property::map("extra_specs").updatable(),
            Property::text("flavorid"),
            Property::flag("is_public").default("true"),
            size("ram").required(),
            Property::new("rxtx_factor", Shape::Number).default("1.0"),
            size("swap").default("0"),
            Property::texts("tenants").names("keystone.project").updatable(),
            size("vcpus").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLAVORS,
    renames: &[
        ("ephemeral", "OS-FLV-EXT-DATA:ephemeral"),
        ("flavorid", "id"),
        ("is_public", IS_PUBLIC),
    ],
    apart: &["extra_specs", "tenants"],
    shape: |body, _| {
        if body["id"] == "" {
            take(body, "id");
        }
    },
    finish: |api, job, all, _| {
        if job.properties["is_public"] == false {
            let [mut added, dropped] = list_changes(job, "tenants");
            // As in Heat, a new private flavor that names no project is for the stack's own.
            if job.previous.is_null() && items(&job.properties["tenants"]).is_empty() {
                added.push(api.token()?.project_id.as_str().into());
            }
            set_access(all.at(api, &job.id), [added, dropped], "Tenant")?;
        }
        set_specs(all.at(api, &job.id).at(SPECS), job, "extra_specs")
    },
    describe: |api, job, flavor| {
        let specs = FLAVORS.at(api, &job.id).at(SPECS).get()?["extra_specs"].take();
        observe_specs(job, "extra_specs", &specs);
        job.attributes.extend([
            ("extra_specs".into(), specs),
            ("is_public".into(), flavor[IS_PUBLIC].clone()),
        ]);
        Ok(())
    },
    ..Rest::DEFAULT
};
