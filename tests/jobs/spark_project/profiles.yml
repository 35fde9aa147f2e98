shop:
  target: local
  outputs:
    local: {type: spark, method: session, host: NA, schema: marts}
