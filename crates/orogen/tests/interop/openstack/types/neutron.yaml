heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  wire:
    type: OS::Neutron::ProviderNet
    properties:
      name: {if: [changed, after, before]}
      network_type: vlan
      physical_network: physnet
      segmentation_id: "101"
      shared: false
      tags: {if: [changed, [b], [a]]}
  flat: {type: OS::Neutron::ProviderNet, properties: {network_type: flat, physical_network: flatnet, shared: false}}
  segment:
    type: OS::Neutron::Segment
    properties:
      name: added
      network: {get_resource: net}
      network_type: vxlan
      segmentation_id: {if: [replaced, 2002, 2001]}
      description: {if: [changed, after, before]}
  sharing:
    type: OS::Neutron::RBACPolicy
    properties:
      object_type: qos_policy
      object_id: {get_resource: qos}
      action: access_as_shared
      target_tenant: {if: [changed, after, before]}
  scope: {type: OS::Neutron::AddressScope, properties: {name: {if: [changed, after, before]}}}
  pool:
    type: OS::Neutron::SubnetPool
    properties:
      address_scope: {get_resource: scope}
      prefixes: {if: [changed, [10.80.0.0/16, 10.82.0.0/16], [10.80.0.0/16]]}
      default_prefixlen: {if: [changed, 26, 24]}
  qos: {type: OS::Neutron::QoSPolicy, properties: {description: {if: [changed, after, before]}}}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: qos}, max_kbps: {if: [changed, 2000, 1000]}}
  mark:
    type: OS::Neutron::QoSDscpMarkingRule
    properties: {policy: {get_resource: qos}, dscp_mark: {if: [changed, 16, 8]}}
  least:
    type: OS::Neutron::QoSMinimumBandwidthRule
    properties: {policy: {get_resource: qos}, min_kbps: {if: [changed, 200, 100]}}
  packets:
    type: OS::Neutron::QoSMinimumPacketRateRule
    properties: {policy: {get_resource: qos}, min_kpps: {if: [changed, 20, 10]}}
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.40.0.0/24}}
  parent: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  first: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  second: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  trunk:
    type: OS::Neutron::Trunk
    depends_on: [first, second]
    properties:
      port: {get_resource: parent}
      description: {if: [changed, after, before]}
      sub_ports:
        - {port: {if: [changed, get_resource: second, get_resource: first]}, segmentation_type: vlan, segmentation_id: 7}
outputs:
  status: {value: {get_attr: [wire, status]}}
  port: {value: {get_attr: [trunk, port_id]}}
