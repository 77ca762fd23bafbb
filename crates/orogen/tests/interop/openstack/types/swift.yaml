heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
  # Heat deletes a container when this changes.
  meta: {type: json, default: {Color: red, Size: 3}}
conditions:
  replaced: {get_param: replaced}
resources:
  site:
    type: OS::Swift::Container
    properties:
      name: {if: [replaced, site-two, site-one]}
      X-Container-Read: ".r:*, .rlistings"
      X-Container-Meta: {get_param: meta}
      X-Account-Meta: {Owner: ops}
  scratch: {type: OS::Swift::Container, properties: {PurgeOnDelete: true}}
outputs:
  # Heat 19 often fails to give a container's addresses. Those of a bucket are compared in aws.yaml.
  count: {value: {get_attr: [site, ObjectCount]}}
  color: {value: {get_attr: [site, HeadContainer, x-container-meta-color]}}
