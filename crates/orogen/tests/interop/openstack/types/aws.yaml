heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  bucket:
    type: AWS::S3::Bucket
    properties:
      AccessControl: {if: [replaced, Private, PublicRead]}
      WebsiteConfiguration: {IndexDocument: index.html, ErrorDocument: error.html}
      Tags: [{Key: team, Value: web}]
  first: {type: AWS::EC2::SecurityGroup, properties: {GroupDescription: {if: [replaced, after, before]}}}
  second:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: web
      SecurityGroupIngress:
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 192.0.2.0/24}
        - {IpProtocol: tcp, FromPort: "80", ToPort: {if: [changed, "81", "80"]}, CidrIp: 192.0.2.0/24}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupId: {get_resource: third}}
      SecurityGroupEgress:
        - {IpProtocol: udp, FromPort: "53", ToPort: "53", CidrIp: 192.0.2.53/32}
  third: {type: AWS::EC2::SecurityGroup, properties: {GroupDescription: bastion}}
outputs:
  site: {value: [get_attr: [bucket, WebsiteURL], get_attr: [bucket, DomainName]]}
