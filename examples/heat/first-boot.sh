#!/bin/sh
echo "first boot done" > /var/tmp/first-boot
