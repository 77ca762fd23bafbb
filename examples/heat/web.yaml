heat_template_version: 2021-04-16

description: A server on a network of its own, set up by cloud-config and open to SSH at a floating IP.

parameters:
  name: {type: string, default: web}
  image: {type: string, default: debian-12}
  flavor: {type: string, default: m1.small}
  key_name: {type: string, description: The key pair for the default user}
  public_net: {type: string, default: public}
  username: {type: string, default: deploy, description: A second account to create}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.40.0.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_net}}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      security_groups: [get_resource: firewall]

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_net}
      port_id: {get_resource: port}

  first_boot:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        package_update: true
        users:
          - default
          - {name: {get_param: username}, shell: /bin/bash}

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_param: key_name}
      networks:
        - port: {get_resource: port}
      user_data: {get_resource: first_boot}
      user_data_format: RAW

outputs:
  public_ip:
    description: The server's floating IP
    value: {get_attr: [address, floating_ip_address]}
