- wait: 500ms
  pace: 70ms
  think: I will change one line of shop.conf.
  calls:
    - {tool: edit, args: {path: shop.conf, old_text: shipping=500, new_text: shipping=0}}
- wait: 400ms
  pace: 40ms
  say: Shipping is free now.
