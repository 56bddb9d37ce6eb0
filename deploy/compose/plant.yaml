mqtt:
  url: mqtt://mosquitto
http: 0.0.0.0:9464
state: /var/lib/duhamel
defaults: {period: 1s}
models:
  furnace:
    inputs: {gas: {topic: duhamel-demo/plant, field: furnace.gas, unit: "%"}}
    outputs: {temp: {topic: duhamel-demo/plant, field: furnace.temp, unit: °C}}
  exchanger:
    inputs: {steam: {topic: duhamel-demo/plant, field: exchanger.steam, unit: "%"}}
    outputs: {outlet: {topic: duhamel-demo/plant, field: exchanger.outlet, unit: °C}}
