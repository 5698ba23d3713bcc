#!/bin/sh
cd "$(dirname "$0")"; python3 h.py
