#!/bin/sh
echo "export SITE=orion"
