heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
  # Heat cannot change this, since the new listener wants the port of the old one.
  protocol: {type: string, default: HTTP}
  # Heat cannot make this true, since it takes a null address for one that is given.
  rejects: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
  rejects: {get_param: rejects}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.40.0.0/24}}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}, description: {if: [changed, after, before]}}
  listener:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80
      connection_limit: {if: [changed, 500, -1]}
      allowed_cidrs: {if: [changed, [198.51.100.0/24], [192.0.2.0/24]]}
  spare:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: {get_param: protocol}
      protocol_port: {if: [replaced, 8081, 8080]}
  pool:
    type: OS::Octavia::Pool
    properties:
      name: {if: [changed, after, before]}
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: {if: [changed, LEAST_CONNECTIONS, ROUND_ROBIN]}
      session_persistence: {if: [changed, {type: APP_COOKIE, cookie_name: id}, {type: SOURCE_IP}]}
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_resource: pool}
      subnet: {get_resource: subnet}
      address: 10.40.0.10
      protocol_port: {if: [replaced, 8000, 80]}
      weight: {if: [changed, 5, 1]}
      tags: {if: [changed, [b], [a]]}
  monitor:
    type: OS::Octavia::HealthMonitor
    properties:
      pool: {get_resource: pool}
      type: HTTP
      delay: {if: [changed, 10, 5]}
      timeout: 3
      max_retries: 2
      url_path: {if: [changed, /health, /]}
  policy:
    type: OS::Octavia::L7Policy
    properties:
      listener: {get_resource: listener}
      action: {if: [rejects, REJECT, REDIRECT_TO_URL]}
      redirect_url: {if: [rejects, null, if: [changed, "https://example.org/after", "https://example.org/before"]]}
      position: 1
  rule:
    type: OS::Octavia::L7Rule
    properties:
      l7policy: {get_resource: policy}
      type: PATH
      compare_type: STARTS_WITH
      value: {if: [changed, /after, /before]}
  alarm:
    type: OS::Aodh::LBMemberHealthAlarm
    properties:
      pool: {get_resource: pool}
      stack: a-stack
      autoscaling_group_id: {if: [changed, after, before]}
outputs:
  address: {value: {get_attr: [balancer, vip_address]}}
  port: {value: {get_attr: [balancer, vip_port_id]}}
  balancers: {value: {get_attr: [listener, loadbalancers]}}
  pools: {value: {get_attr: [monitor, pools]}}
