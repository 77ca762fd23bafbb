heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
  image: {type: string, default: ubuntu-trusty-amd64}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.40.0.0/24}}
  router: {type: OS::Neutron::Router}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: {get_resource: router}, network: public}}
  route:
    type: OS::Neutron::ExtraRoute
    properties:
      router_id: {get_resource: router}
      destination: {if: [replaced, 10.2.0.0/16, 10.1.0.0/16]}
      nexthop: 10.40.0.5
  routes:
    type: OS::Neutron::ExtraRouteSet
    # Heat's two types would overwrite each other's routes.
    depends_on: route
    properties:
      router: {get_resource: router}
      routes: [{destination: {if: [changed, 10.4.0.0/16, 10.3.0.0/16]}, nexthop: 10.40.0.6}]
  server:
    type: OS::Nova::Server
    properties: {image: {get_param: image}, flavor: m1.small, user_data_format: RAW, networks: [network: {get_resource: net}]}
  first: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  second: {type: OS::Nova::FloatingIP}
  association:
    type: OS::Nova::FloatingIPAssociation
    depends_on: [gateway, interface, first, second]
    properties:
      server_id: {get_resource: server}
      floating_ip: {if: [changed, get_resource: second, get_resource: first]}
outputs:
  address: {value: [get_attr: [first, ip], get_attr: [first, pool]]}
