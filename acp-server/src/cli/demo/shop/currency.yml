- wait: 1100ms
  pace: 70ms
  think: I will change one line of shop.conf.
  calls:
    - {tool: edit, args: {path: shop.conf, old_text: currency=USD, new_text: currency=EUR}}
- wait: 400ms
  pace: 40ms
  say: Prices are in euros now.
