heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  image:
    type: OS::Glance::WebImage
    properties:
      location: http://127.0.0.1:8041/any-bytes
      disk_format: raw
      container_format: bare
      name: own
      min_ram: {if: [replaced, 512, 256]}
      os_distro: {if: [changed, debian, ubuntu]}
      tags: {if: [changed, [b], [a]]}
      extra_properties: {if: [changed, {hw_disk_bus: scsi}, {hw_rng_model: virtio}]}
  shared:
    type: OS::Glance::WebImage
    # Two imports at once can deadlock in Glance's database.
    depends_on: image
    properties:
      location: http://127.0.0.1:8041/any-bytes
      disk_format: raw
      container_format: bare
      name: shared
      visibility: shared
      members: [friend]
      active: false
      # Heat 19 loses those that a new image has, so only these are compared.
      extra_properties: {if: [changed, {hw_disk_bus: scsi}, {}]}
