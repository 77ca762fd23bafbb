heat_template_version: 2018-08-31

description: A server to change by hand between two updates.

parameters:
  name: {type: string, default: web}

resources:
  box:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: ubuntu-trusty-amd64
      flavor: m1.small
      metadata: {role: web}
      networks: [allocate_network: none]
      user_data_format: RAW

outputs:
  server: {value: {get_resource: box}}
