package frameworks

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/scope/scope/scopehttp"
)

// Gin returns a gateway built on gin. Serve it with http.ListenAndServe, in place
// of the router's Run.
func Gin(engine *Engine) http.Handler {
	// Wrap the whole router. Through a middleware adapter, gin's handlers would
	// write past scopehttp.
	return scopehttp.Handler(ginRouter(engine))
}

func ginRouter(engine *Engine, middleware ...gin.HandlerFunc) *gin.Engine {
	router := gin.New()
	router.Use(middleware...)
	router.Use(ginTenant)
	router.GET("/v1/models", func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"data": []string{}}) })
	router.POST(ChatPath, func(c *gin.Context) {
		// c would tie the call to this request too, but only the request's own
		// context is cancelled when the client leaves.
		resp, err := engine.Forward(c.Request.Context(), c.Request.Body)
		if err != nil {
			c.AbortWithStatus(http.StatusBadGateway)
			return
		}
		defer resp.Body.Close()
		if err := relay(c.Writer, resp); err != nil {
			_ = c.Error(err) // It returns the same error.
		}
	})
	return router
}

// ginTenant runs on every route. Only those that generate tokens count as requests.
func ginTenant(c *gin.Context) {
	tenant := c.GetHeader("X-Tenant")
	if tenant == "" {
		c.AbortWithStatus(http.StatusUnauthorized)
		return
	}
	scopehttp.Timer(c).SetAttr("tenant", tenant)
}
