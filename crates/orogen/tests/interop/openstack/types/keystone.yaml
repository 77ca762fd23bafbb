heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  domain:
    type: OS::Keystone::Domain
    properties: {description: {if: [changed, after, before]}, enabled: false}
  project:
    type: OS::Keystone::Project
    properties: {name: {if: [changed, after, before]}, tags: {if: [changed, [b, c], [a]]}}
  child:
    type: OS::Keystone::Project
    properties: {parent: {if: [replaced, {get_resource: project}, other]}}
  role: {type: OS::Keystone::Role, properties: {name: {if: [changed, after, before]}}}
  group:
    type: OS::Keystone::Group
    properties:
      description: {if: [changed, after, before]}
      roles:
        - {role: {if: [changed, reader, member]}, project: {get_resource: project}}
  team: {type: OS::Keystone::Group, properties: {domain: Default}}
  user:
    type: OS::Keystone::User
    properties:
      email: {if: [changed, after@example.org, before@example.org]}
      password: {if: [changed, open-barley, open-sesame]}
      default_project: {get_resource: project}
      groups: [if: [changed, get_resource: team, get_resource: group]]
      roles:
        - {role: {get_resource: role}, domain: default}
  user_roles:
    type: OS::Keystone::UserRoleAssignment
    properties:
      user: {get_resource: user}
      roles:
        - {role: {if: [changed, reader, member]}, project: {get_resource: project}}
  group_roles:
    type: OS::Keystone::GroupRoleAssignment
    properties:
      group: {get_resource: team}
      roles:
        - {role: {if: [changed, reader, member]}, domain: default}
  region:
    type: OS::Keystone::Region
    properties: {id: far-away, description: {if: [changed, after, before]}}
  zone:
    type: OS::Keystone::Region
    properties: {id: {if: [replaced, zone-two, zone-one]}, parent_region: {get_resource: region}}
  service:
    type: OS::Keystone::Service
    properties: {type: bakery, description: {if: [changed, after, before]}}
  endpoint:
    type: OS::Keystone::Endpoint
    properties:
      service: {get_resource: service}
      region: {get_resource: region}
      interface: public
      url: {if: [changed, "https://example.org/after", "https://example.org/before"]}
outputs:
  project: {value: [get_attr: [project, name], get_attr: [project, domain_id], get_attr: [child, parent_id]]}
  user: {value: [get_attr: [user, default_project_id], get_attr: [user, enabled]]}
