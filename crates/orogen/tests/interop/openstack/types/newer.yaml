# What Heat 19 lacks or cannot do, so the lab runs this with orogen alone.
heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  project: {type: OS::Keystone::Project}
  quota:
    type: OS::Octavia::Quota
    properties: {project: {get_resource: project}, loadbalancer: {if: [changed, 8, 4]}, healthmonitor: 3}
  router: {type: OS::Neutron::Router, properties: {tenant_id: {get_resource: project}}}
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.41.0.0/24, gateway_ip: auto}
  group: {type: OS::Neutron::SecurityGroup, properties: {stateful: {get_param: changed}}}
  zone:
    type: OS::Designate::Zone
    properties: {name: newer.example.org., email: dns@example.org, attributes: {tier: gold}}
  balancer: {type: OS::Neutron::LBaaS::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool:
    type: OS::Neutron::LBaaS::Pool
    properties: {loadbalancer: {get_resource: balancer}, protocol: TCP, lb_algorithm: ROUND_ROBIN}
  monitor:
    type: OS::Neutron::LBaaS::HealthMonitor
    properties:
      pool: {get_resource: pool}
      type: {if: [replaced, PING, TCP]}
      delay: 5
      timeout: 3
      max_retries: 2
      url_path: /
