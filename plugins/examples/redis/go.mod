module github.com/caisson-dts/caisson/plugins/examples/redis

go 1.26.8

require github.com/caisson-dts/caisson v0.0.0

require github.com/gomodule/redigo v1.9.3

replace github.com/caisson-dts/caisson => ../../..
