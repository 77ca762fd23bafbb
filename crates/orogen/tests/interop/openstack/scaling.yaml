heat_template_version: 2021-04-16
description: Groups that are scaled and changed in batches, and a stack inside the stack.
parameters:
  word: {type: string, default: hello}
  least: {type: number, default: 1}
  most: {type: number, default: 5}
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: {get_param: least}
      max_size: {get_param: most}
      resource: {type: OS::Neutron::Net, properties: {name: {get_param: word}}}
  up:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: pool}, adjustment_type: change_in_capacity, scaling_adjustment: 3}
  down:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: percent_change_in_capacity
      scaling_adjustment: -50
  rolling:
    type: OS::Heat::ResourceGroup
    update_policy: {batch_create: {max_batch_size: 1}, rolling_update: {max_batch_size: 1, min_in_service: 2}}
    properties:
      count: 2
      resource_def: {type: OS::Heat::TestResource, properties: {value: {list_join: ['-', [{get_param: word}, '%index%']]}}}
  token: {type: OS::Heat::RandomString, properties: {length: 6}}
  inner:
    type: OS::Heat::Stack
    properties:
      parameters: {word: {get_param: word}}
      template: |
        heat_template_version: 2021-04-16
        parameters: {word: {type: string}}
        resources: {router: {type: OS::Neutron::Router, properties: {name: {get_param: word}}}}
        outputs: {name: {value: {get_attr: [router, name]}}}
outputs:
  size: {value: {get_attr: [pool, current_size]}}
  names: {value: {get_attr: [pool, outputs_list, name]}}
  rolling: {value: {get_attr: [rolling, output]}}
  inner: {value: {get_attr: [inner, outputs]}}
  length: {value: {yaql: {expression: len($.data), data: {get_attr: [token, value]}}}}
