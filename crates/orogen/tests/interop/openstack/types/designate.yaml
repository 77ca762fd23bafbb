heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: stack.example.org., email: dns@example.org, ttl: {if: [changed, 600, 300]}}
  spare:
    type: OS::Designate::Zone
    properties: {name: {if: [replaced, two.example.org., one.example.org.]}, email: dns@example.org}
  www:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: www
      type: A
      records: {if: [changed, [192.0.2.2, 192.0.2.3], [192.0.2.1]]}
      ttl: {if: [changed, 120, 60]}
  alias:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: {if: [replaced, new.stack.example.org., old.stack.example.org.]}
      type: CNAME
      records: [www.stack.example.org.]
