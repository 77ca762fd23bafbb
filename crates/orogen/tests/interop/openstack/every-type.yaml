heat_template_version: 2021-04-16

description: Every cloud type, with properties that `later` changes in place or by replacement.

parameters:
  later: {type: boolean, default: false}
  script: {type: string, default: "#!/bin/sh\necho one\n"}

conditions:
  later: {get_param: later}

resources:
  net:
    type: OS::Neutron::Net
    properties:
      name: {if: [later, second, first]}
      tags: {if: [later, [b, c], [a, b]]}
      value_specs: {mtu: 1400}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 10.50.0.0/24
      dns_nameservers: {if: [later, [], [192.0.2.53]]}
      host_routes: [{destination: 192.0.2.0/24, nexthop: {if: [later, 10.50.0.3, 10.50.0.2]}}]
  back:
    type: OS::Neutron::Net
  back_subnet:
    type: OS::Neutron::Subnet
    properties: {network_id: {get_resource: back}, cidr: 10.51.0.0/24, gateway_ip: null, enable_dhcp: false}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      description: {if: [later, closed, open]}
      rules:
        - {protocol: icmp, remote_ip_prefix: 0.0.0.0/0}
        - {remote_mode: remote_group_id}
        - if: [later, {direction: egress, protocol: udp, port_range_min: 53, port_range_max: 53}, {protocol: tcp}]
  other_firewall:
    type: OS::Neutron::SecurityGroup
  ssh:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: other_firewall}
      remote_group: {get_resource: firewall}
      port_range_min: 22
      port_range_max: {if: [later, 23, 22]}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [ip_address: 10.50.0.10]
      security_groups: {if: [later, [get_resource: other_firewall, default], [get_resource: firewall]]}
      allowed_address_pairs: [ip_address: 10.50.0.200]
  spare_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [ip_address: 10.50.0.11]
      value_specs: {description: spare}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: uplink
    properties:
      floatingip_id: {get_resource: address}
      port_id: {if: [later, {get_resource: spare_port}, {get_resource: port}]}
  key:
    type: OS::Nova::KeyPair
    properties:
      name: own-key
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEmuoFtc5u99q7Ckz6OMGFdSJte2t1CuISyHSPBNlPZg test
  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [soft-anti-affinity]}
  server:
    type: OS::Nova::Server
    properties:
      image: {if: [later, ubuntu-trusty-server-amd64, ubuntu-trusty-amd64]}
      flavor: m1.small
      key_name: {get_resource: key}
      config_drive: true
      metadata: {if: [later, {role: [db]}, {role: web, count: 1}]}
      tags: {if: [later, [new], [old]]}
      scheduler_hints: {group: {get_resource: apart}}
      networks:
        if:
          - later
          - [{port: {get_resource: port}}, {network: {get_resource: back}, fixed_ip: 10.51.0.6}]
          - [{port: {get_resource: port}}, {subnet: {get_resource: back_subnet}, fixed_ip: 10.51.0.5}]
      user_data: {get_param: script}
      user_data_format: RAW
  data:
    type: OS::Cinder::Volume
    properties: {size: 1, description: data, metadata: {use: data}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}
  spare:
    type: OS::Cinder::Volume
    properties: {name: {if: [later, large, small]}, size: 1}
  # The fake driver can neither extend a volume nor fill one from an image.
  scratch:
    type: OS::Cinder::Volume
    properties: {size: 1}
  with_volume:
    type: OS::Nova::Server
    properties:
      image: ubuntu-trusty-amd64
      flavor: m1.small
      networks: [allocate_network: none]
      block_device_mapping_v2: [{volume_id: {get_resource: scratch}, boot_index: -1, device_name: vdb}]
      user_data: "#!/bin/sh\n"
      user_data_format: RAW

outputs:
  net: {value: [get_attr: [net, name], get_attr: [net, mtu], get_attr: [net, status]]}
  subnet: {value: [get_attr: [subnet, gateway_ip], get_attr: [back_subnet, gateway_ip], get_attr: [subnet, allocation_pools]]}
  port: {value: [get_attr: [port, fixed_ips], get_attr: [port, subnets, 0, cidr], get_attr: [port, network, name]]}
  address: {value: [get_attr: [address, port_id], get_attr: [address, router_id], get_attr: [address, show, status]]}
  interface: {value: {get_resource: uplink}}
  key: {value: [get_resource: key, get_attr: [key, private_key]]}
  server:
    value:
      - get_attr: [server, name]
      - get_attr: [server, tags]
      - get_attr: [server, networks, {get_resource: back}]
      - get_attr: [server, addresses, {get_resource: back}, 0, addr]
      - get_attr: [server, addresses, {get_resource: back}, 0, subnets, 0, cidr]
      - get_attr: [server, accessIPv4]
  volume: {value: [get_attr: [spare, size], get_attr: [spare, display_name], get_attr: [data, metadata_values, use], get_attr: [data, status]]}
