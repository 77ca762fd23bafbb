heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  project: {type: OS::Keystone::Project}
  nova:
    type: OS::Nova::Quota
    properties: {project: {get_resource: project}, cores: {if: [changed, 8, 4]}, ram: 4096}
  cinder:
    type: OS::Cinder::Quota
    properties: {project: {get_resource: project}, volumes: {if: [changed, 8, 4]}}
  neutron:
    type: OS::Neutron::Quota
    properties: {project: {get_resource: project}, router: {if: [changed, 8, 4]}}
  aggregate:
    type: OS::Nova::HostAggregate
    properties:
      name: {if: [changed, after, before]}
      hosts: {if: [changed, [lab], []]}
      metadata: {disk: {if: [changed, fast, slow]}}
