heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  flavor:
    type: OS::Nova::Flavor
    properties:
      ram: 512
      vcpus: 1
      is_public: false
      tenants: [if: [changed, other, demo]]
      extra_specs: {if: [changed, {b: "2"}, {a: "1"}]}
  spare: {type: OS::Nova::Flavor, properties: {ram: {if: [replaced, 256, 128]}, vcpus: 1, swap: 64, ephemeral: 1}}
  volume_type:
    type: OS::Cinder::VolumeType
    properties:
      name: {if: [changed, after, before]}
      is_public: false
      projects: [if: [changed, other, demo]]
      metadata: {if: [changed, {b: "2"}, {a: "1"}]}
  encryption:
    type: OS::Cinder::EncryptedVolumeType
    properties:
      volume_type: {get_resource: volume_type}
      provider: luks
      cipher: aes-xts-plain64
      key_size: {if: [changed, 512, 256]}
  profile:
    type: OS::Octavia::FlavorProfile
    properties:
      name: {if: [changed, after, before]}
      provider_name: amphora
      flavor_data: '{"loadbalancer_topology": "SINGLE"}'
  offer:
    type: OS::Octavia::Flavor
    properties: {flavor_profile: {get_resource: profile}, description: {if: [changed, after, before]}}
outputs:
  flavor: {value: [get_attr: [flavor, is_public], get_attr: [flavor, extra_specs]]}
  profile: {value: {get_attr: [offer, flavor_profile_id]}}
