#!/bin/sh
echo "HOOKED=yes" >>"$ENROOT_ENVIRON"
