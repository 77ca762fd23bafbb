heat_template_version: 2021-04-16

description: One server with user data, as `nova boot --user-data FILE` makes it.

parameters:
  name: {type: string, default: server}
  image: {type: string, default: debian-12}
  flavor: {type: string, default: m1.small}
  key_name: {type: string, description: The key pair for the default user}
  network: {type: string, description: The name or id of a network}
  user_data: {type: string, description: A script or a cloud-config file}

resources:
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_param: key_name}
      networks:
        - network: {get_param: network}
      user_data: {get_param: user_data}
      user_data_format: RAW

outputs:
  address:
    description: The server's address on the network
    value: {get_attr: [server, networks, {get_param: network}, 0]}
