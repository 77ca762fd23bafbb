//! Users, groups, roles, and who has which role.

use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use orogen_heat::{Data, Job, Outcome};
use reqwest::Method;

use super::*;
use crate::api::{Api, Call, found};
use crate::driver::{Driver, each, list_changes, one_of};
use crate::json::{items, take, text};

const GRANT: Shape = Shape::Record(&[
    Property::text("domain").names("keystone.domain"),
    Property::text("project").names("keystone.project"),
    Property::text("role").names("keystone.role").required(),
]);
const GRANTS: Property = Property::list("roles", &GRANT).updatable();

pub static ROLE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Role",
        properties: &[NAME, Property::text("domain").names("keystone.domain")],
        ..ResourceType::DEFAULT
    },
    collection: ROLES,
    ..REST
};

pub static GROUP: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Group",
        check: check_grants,
        properties: &[NAME, DESCRIPTION.default("\"\""), IN_DOMAIN, GRANTS],
        ..ResourceType::DEFAULT
    },
    collection: GROUPS,
    name_limit: SHORT_NAME,
    finish: |api, job, _, _| set_grants(api, job, ("groups", &job.id)),
    observe: |api, job, group| observe_grants(api, job, ("groups", text(&group["id"]))),
    ..REST
};

pub static USER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::User",
        attributes: &["default_project_id", "domain_id", "enabled", "name", "password_expires_at"],
        check: check_grants,
        properties: &[
            NAME,
            Property::text("default_project")
                .names("keystone.project")
                .affects(&["default_project_id"]),
            DESCRIPTION.default("\"\""),
            IN_DOMAIN,
            Property::text("email").updatable(),
            ENABLED,
            Property::texts("groups").names("keystone.group").updatable(),
            Property::text("password").secret().affects(&["password_expires_at"]),
            GRANTS,
        ],
        ..ResourceType::DEFAULT
    },
    collection: USERS,
    shape: |body, _| {
        if body["password"] == "" {
            take(body, "password");
        }
    },
    finish: |api, job, _, _| {
        apply(list_changes(job, "groups"), |group| membership(api, group, &job.id))?;
        set_grants(api, job, ("users", &job.id))
    },
    observe: |api, job, user| {
        let id = text(&user["id"]);
        observe_links(job, "groups", |group| membership(api, group, id))?;
        observe_grants(api, job, ("users", id))
    },
    ..REST
};

pub static USER_ROLES: Driver = assignment(ResourceType {
    name: "OS::Keystone::UserRoleAssignment",
    check: check_grants,
    properties: &[GRANTS, Property::text("user").names("keystone.user").required().updatable()],
    ..ResourceType::DEFAULT
});

pub static GROUP_ROLES: Driver = assignment(ResourceType {
    name: "OS::Keystone::GroupRoleAssignment",
    check: check_grants,
    properties: &[GRANTS, Property::text("group").names("keystone.group").required().updatable()],
    ..ResourceType::DEFAULT
});

/// Declares a type that gives roles to a user or a group that it does not own.
const fn assignment(kind: ResourceType) -> Driver {
    Driver {
        kind,
        collection: ROLES,
        create: |api, job| {
            // A second try has the same id, so the delete of the first does not take its roles away.
            job.id = holder(&job.properties).1.to_owned();
            job.checkpoint()?;
            set_grants(api, job, holder(&job.properties))
        },
        read: |api, job| observe_grants(api, job, holder(&job.properties.clone())),
        update: |api, job| {
            if holder(&job.previous) == holder(&job.properties) {
                return set_grants(api, job, holder(&job.properties));
            }
            let granted = items(&job.properties["roles"]).to_vec();
            apply([granted, Vec::new()], |it| grant(api, holder(&job.properties), it))?;
            revoke_all(api, &job.previous)
        },
        delete: |api, job| revoke_all(api, &job.properties),
    }
}

/// The collection and the id of a user or a group.
type Holder<'a> = (&'static str, &'a str);

fn holder(assignment: &Value) -> Holder<'_> {
    assignment["user"].as_str().map_or(("groups", text(&assignment["group"])), |id| ("users", id))
}

fn check_grants(properties: &Data) -> Result<(), Fault> {
    each(properties, "roles", |it| one_of(it, &["project", "domain"], true))
}

fn grant<'a>(api: &'a Api, (holders, id): Holder<'_>, grant: &Value) -> Call<'a> {
    let scope = match grant["project"].as_str() {
        Some(project) => PROJECTS.at(api, project),
        None => DOMAINS.at(api, text(&grant["domain"])),
    };
    scope.at(holders).at(id).at("roles").at(text(&grant["role"]))
}

fn membership<'a>(api: &'a Api, group: &Value, user: &str) -> Call<'a> {
    GROUPS.at(api, text(group)).at("users").at(user)
}

/// Makes and removes links, each of which has a path of its own.
fn apply<'a>([added, dropped]: [Vec<Value>; 2], path: impl Fn(&Value) -> Call<'a>) -> Outcome<()> {
    added.iter().try_for_each(|it| path(it).raw(Method::PUT, &[]).map(drop))?;
    Ok(dropped.iter().try_for_each(|it| found(path(it).delete()).map(drop))?)
}

fn set_grants(api: &Api, job: &Job<'_>, holder: Holder<'_>) -> Outcome<()> {
    apply(list_changes(job, "roles"), |it| grant(api, holder, it))
}

fn revoke_all(api: &Api, assignment: &Value) -> Outcome<()> {
    let granted = items(&assignment["roles"]).to_vec();
    apply([Vec::new(), granted], |it| grant(api, holder(assignment), it))
}

/// Reports which of the template's links are left. Those that others have made are not its concern.
fn observe_links<'a>(
    job: &mut Job<'_>,
    property: &str,
    path: impl Fn(&Value) -> Call<'a>,
) -> Outcome<()> {
    let mut left = Vec::new();
    for link in items(&job.properties[property]) {
        left.extend(found(path(link).raw(Method::HEAD, &[]))?.map(|_| link.clone()));
    }
    job.observed.insert(property.into(), left.into());
    Ok(())
}

fn observe_grants(api: &Api, job: &mut Job<'_>, holder: Holder<'_>) -> Outcome<()> {
    observe_links(job, "roles", |it| grant(api, holder, it))
}
