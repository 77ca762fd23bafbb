heat_template_version: 2021-04-16
parameters:
  flavor: {type: string, default: m1.small}
  size: {type: number, default: 1}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.40.0.0/24}}
  launch:
    type: AWS::AutoScaling::LaunchConfiguration
    properties: {ImageId: ubuntu-trusty-amd64, InstanceType: {get_param: flavor}, KeyName: testkey}
  pool:
    type: OS::Heat::InstanceGroup
    depends_on: subnet
    properties: {AvailabilityZones: [nova], LaunchConfigurationName: {get_resource: launch}, Size: {get_param: size}}
outputs:
  addresses: {value: {yaql: {expression: "$.data.split(',').len()", data: {get_attr: [pool, InstanceList]}}}}
